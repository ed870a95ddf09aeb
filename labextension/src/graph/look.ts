import { diffStateOf, Mark, type Marks } from "./marks";
import type { ColourName, Palette } from "./palette";
import type { Picture } from "./picture";
import { rowsOf } from "./scene";
import type { GraphState } from "./types";

/** Everything that decides how the graph looks, but for the camera. */
export interface Look {
  picture: Picture;
  marks: Marks;
  state: GraphState;
  palette: Palette;
}

export const DIFF_SIGNS = { added: "+", removed: "−", changed: "~", retyped: ":", same: "" };

/** A box's colour: the overlay's, else its diff state's, else its family's. */
export function colourOf({ picture: { scene }, marks, state, palette }: Look, index: number) {
  const node = scene.nodes[index];
  const { data } = scene.graph;
  if (state.overlay && node.kind === "expr") return state.overlay(node.row)?.color ?? palette.same;
  if (data.diff) return palette[diffStateOf(marks.nodes[index])];
  if ("block" in node) return palette.group;
  const [row] = rowsOf(node);
  return node.kind === "expr" && data.kind[row] === "op"
    ? palette[data.family[row]]
    : palette.input;
}

/** The colour of the ring that makes a marked box easy to find from afar. */
export function ringOf(marks: number): ColourName | null {
  if (marks & Mark.selected) return "accent";
  if (marks & Mark.error) return "error";
  if (marks & Mark.cut) return "cut";
  return marks & Mark.highlighted ? "highlight" : null;
}
