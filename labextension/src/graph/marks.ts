import { existsOn } from "./graph";
import type { Picture } from "./picture";
import { rowsOf } from "./scene";
import type { DiffState, GraphState, Row } from "./types";

/** What can be true of a row, a node or a wire, as bits. */
export const Mark = {
  selected: 1,
  lit: 2,
  cut: 4,
  highlighted: 8,
  error: 16,
  /** Not dimmed. */
  vivid: 32,
  /** Exists on the side of the diff that is shown. */
  shown: 64,
  added: 128,
  removed: 256,
  changed: 512,
  retyped: 1024,
  same: 2048,
} as const;

const DIFF_BITS = Mark.added | Mark.removed | Mark.changed | Mark.retyped | Mark.same;
/** The marks that an inlined operand lends to its box. */
const LENT = Mark.selected | Mark.highlighted | Mark.error;

/** The state's marks on everything in a picture. A node has all the marks of its rows. */
export interface Marks {
  rows: Uint16Array;
  nodes: Uint16Array;
  wires: Uint16Array;
}

export function diffStateOf(marks: number): DiffState {
  const states = (["added", "removed", "changed", "retyped", "same"] as const).filter(
    (state) => marks & Mark[state],
  );
  if (states.length === 1) return states[0];
  return (marks & DIFF_BITS) === (Mark.retyped | Mark.same) ? "retyped" : "changed";
}

export function markPicture(picture: Picture, state: GraphState): Marks {
  const { graph, nodes, edges, edgeOfSlot, nodeOfRow } = picture.scene;
  const { data } = graph;
  const rows = new Uint16Array(graph.size).map((_, row) => {
    const dimmed = state.shapeArithmetic === "dim" && data.shapeArithmetic?.[row];
    return (
      Mark[graph.stateOf(row)] |
      (existsOn(state.diffSide, graph.stateOf(row)) ? Mark.shown : 0) |
      (dimmed ? 0 : Mark.vivid) |
      (data.error?.[row] ? Mark.error : 0)
    );
  });
  for (const row of state.cuts) rows[row] |= Mark.cut;
  for (const row of state.highlights) rows[row] |= Mark.highlighted | Mark.vivid;
  for (const row of state.selection) rows[row] |= Mark.selected | Mark.vivid;

  const wires = new Uint16Array(picture.edgeOfWire.length);
  const markEdge = (edge: number, marks: number) =>
    picture.traceBack(edge, (wire) => {
      const known = (wires[wire] & marks) === marks;
      wires[wire] |= marks;
      return !known;
    });
  // In a merged diff, a row's ancestors are those that it has in its newest version.
  const sideOf = (row: Row) =>
    state.diffSide === "before" || graph.stateOf(row) === "removed" ? "before" : "after";
  for (const side of ["before", "after"] as const) {
    const lit = new Set(state.selection.filter((row) => graph.has(row) && sideOf(row) === side));
    for (const row of lit) {
      rows[row] |= Mark.lit;
      if (rows[row] & Mark.cut) continue;
      for (const slot of graph.slotsOf(row, side)) {
        lit.add(data.operands[slot]);
        if (edgeOfSlot[slot] >= 0) markEdge(edgeOfSlot[slot], Mark.lit);
      }
    }
  }

  const nodeMarks = new Uint16Array(nodes.length);
  for (let index = nodes.length - 1; index >= 0; index--) {
    const node = nodes[index];
    if (node.kind === "output")
      nodeMarks[index] = (rows[node.row] & Mark.shown) | Mark.vivid | Mark.same;
    else if (node.kind !== "frame") for (const row of rowsOf(node)) nodeMarks[index] |= rows[row];
    if (node.parent >= 0) nodeMarks[node.parent] |= nodeMarks[index];
  }
  nodeOfRow.forEach((node, row) => {
    if (node >= 0) nodeMarks[node] |= rows[row] & LENT;
  });
  edges.forEach(({ source, target, value, state: edgeState }, edge) => {
    if (!existsOn(state.diffSide, edgeState)) return;
    const vivid = nodeMarks[source] & nodeMarks[target] & Mark.vivid;
    markEdge(edge, Mark.shown | Mark[edgeState] | vivid | (rows[value] & Mark.selected));
  });
  return { rows, nodes: nodeMarks, wires };
}
