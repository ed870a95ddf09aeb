/** A script or style sheet, bundled into a string by scripts/bundle-options.js. */
declare module "*?bundled" {
  const text: string;
  export default text;
}
