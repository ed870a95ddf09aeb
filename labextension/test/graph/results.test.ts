import { expect, test } from "vitest";
import { Folds } from "../../src/graph/folds";
import { Graph } from "../../src/graph/graph";
import { buildScene } from "../../src/graph/scene";
import { INITIAL_STATE } from "../../src/graph/state";
import type { DiffState } from "../../src/graph/types";
import { dataOf } from "./graphs";

function drawn(outputNames: string[], state?: DiffState) {
  const rows = [{}, { operands: [0] }, { operands: [1] }, { operands: [1, 2], op: "tuple", state }];
  const graph = new Graph({ ...dataOf(rows), outputs: [1, 2], outputNames });
  const { nodes, nodeOfRow } = buildScene(graph, INITIAL_STATE, new Folds());
  const labels = nodes.map((node) => ("name" in node ? node.name : "row" in node && node.row));
  return { labels, ofTuple: labels[nodeOfRow[3]] };
}

test("named outputs stand for the tuple that packs them", () => {
  expect(drawn(["a", "b"])).toEqual({ labels: [0, 1, 2, "a", "b"], ofTuple: "b" });
});

test("a tuple that the program spells out is the one output", () => {
  expect(drawn(["", ""])).toEqual({ labels: [0, 1, 2, 3, "output"], ofTuple: 3 });
});

test("a diff shows the tuple if it changed", () => {
  expect(drawn(["a", "b"], "changed").labels).toEqual([0, 1, 2, 3, "a", "b"]);
});
