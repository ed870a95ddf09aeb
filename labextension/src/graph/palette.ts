import { add } from "./dom";
import { FAMILIES } from "./types";

const NAMES = [
  ...FAMILIES,
  "paper",
  "ink",
  "faint",
  "wire",
  "frame",
  "frame-inner",
  "frame-line",
  "input",
  "group",
  "accent",
  "highlight",
  "error",
  "cut",
  "added",
  "removed",
  "changed",
  "retyped",
  "same",
] as const;

export type ColourName = (typeof NAMES)[number];
export type Palette = Record<ColourName, string>;

/**
 * Gives the canvas the style sheet's colours. Each is the colour of a hidden swatch, whose
 * transition tells us of any change of theme, wherever on the page it was made. JupyterLab
 * hides the page as it switches, which stops transitions but restarts the animation.
 */
export function watchPalette(root: HTMLElement, onChange: () => void): () => Palette {
  const swatches = add(root, "div", "swatches");
  for (const name of NAMES) add(swatches, "i", "swatch").style.color = `var(--graph-${name})`;
  for (const type of ["transitionend", "transitioncancel", "animationend"]) {
    swatches.addEventListener(type, onChange);
  }
  return () =>
    Object.fromEntries(
      NAMES.map((name, index) => [name, getComputedStyle(swatches.children[index]).color]),
    ) as Palette;
}
