export * from "./types";
export { createGraphView } from "./view";
