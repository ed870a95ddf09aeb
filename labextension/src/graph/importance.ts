/** Tells the layout which path is the main one, and which boxes belong at the top. */
import { rowsOf, type Scene } from "./scene";
import type { Row } from "./types";

/** Shape arithmetic and work on weights alone give way, so that the data's path is straight. */
const WEIGHT = { data: 1, withoutInputs: 1 / 64, shape: -0.5 };

/** A few inputs go in the top row. Many would each need a long lane, so they stay by their users. */
const MOST_AT_TOP = 8;

function isFreeInput({ graph: { data } }: Scene, row: Row): boolean {
  return data.kind[row] === "input" && data.operandStart[row] === data.operandStart[row + 1];
}

export function weightsOf(scene: Scene): Float64Array {
  const { graph, nodes } = scene;
  const readsInput = new Uint8Array(graph.size);
  for (const row of graph.order) {
    const reads = isFreeInput(scene, row) || graph.operandsOf(row).some((each) => readsInput[each]);
    readsInput[row] = Number(reads);
  }
  const weigh = (row: Row) => {
    if (graph.data.shapeArithmetic?.[row]) return WEIGHT.shape;
    return readsInput[row] ? WEIGHT.data : WEIGHT.withoutInputs;
  };
  return new Float64Array(
    nodes.map((node) => {
      if (node.kind === "frame") return 0;
      return rowsOf(node).reduce((sum, row) => sum + Math.max(weigh(row), 0), 0) || WEIGHT.shape;
    }),
  );
}

export function inputsAtTop(scene: Scene): Uint8Array {
  const counts = new Map<number, number>();
  const isInput = scene.nodes.map((node) => {
    const input = node.kind === "expr" && isFreeInput(scene, node.row);
    if (input) counts.set(node.parent, (counts.get(node.parent) ?? 0) + 1);
    return input;
  });
  return new Uint8Array(
    scene.nodes.map(({ parent }, i) =>
      Number(isInput[i] && (counts.get(parent) ?? 0) <= MOST_AT_TOP),
    ),
  );
}
