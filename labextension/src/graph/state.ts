import type { GraphState } from "./types";

export const INITIAL_STATE: GraphState = {
  selection: [],
  cuts: [],
  highlights: [],
  overlay: null,
  shapeArithmetic: "show",
  scopes: true,
  neighbourhood: null,
  diffSide: "merged",
  foldUnchanged: true,
};

/** The part of the state that decides which boxes there are. */
export function structureOf({
  shapeArithmetic,
  scopes,
  neighbourhood,
  foldUnchanged,
}: GraphState): string {
  return JSON.stringify([shapeArithmetic === "hide", scopes, neighbourhood, foldUnchanged]);
}
