/** Which values get a pill that marks them as the function's results. */
import type { Graph } from "./graph";
import type { Row } from "./types";

export interface Results {
  pills: { row: Row; name: string }[];
  /** The tuple that the pills stand for, which then has no box; or -1. */
  implied: Row;
}

/**
 * A file that names its outputs, as ONNX does, has no node that packs them, so only they are drawn.
 * A program that spells out a tuple has that as its one result.
 */
export function resultsOf(graph: Graph): Results {
  const outputs = Array.from(graph.data.outputs);
  const names = outputs.map((_, index) => graph.data.outputNames?.[index] ?? "");
  const tuple = packingTuple(graph, outputs);
  if (tuple >= 0 && !names.every(Boolean)) {
    return { pills: [{ row: tuple, name: "output" }], implied: -1 };
  }
  const pills = outputs.map((row, index) => ({
    row,
    name: names[index] || (outputs.length > 1 ? `output ${index}` : "output"),
  }));
  // A diff counts a changed tuple, so it must have a box to go to.
  const isImplied = tuple >= 0 && ["same", "retyped"].includes(graph.stateOf(tuple));
  return { pills, implied: isImplied ? tuple : -1 };
}

function packingTuple(graph: Graph, outputs: Row[]): Row {
  const packs = (row: Row) =>
    graph.data.op[row] === "tuple" &&
    graph.usersOf(row).length === 0 &&
    graph.operandsOf(row).join() === outputs.join();
  return (outputs.length > 0 ? graph.usersOf(outputs[0]).find(packs) : undefined) ?? -1;
}
