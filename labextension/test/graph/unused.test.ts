import { expect, test } from "vitest";
import { Folds } from "../../src/graph/folds";
import { Graph } from "../../src/graph/graph";
import { buildScene } from "../../src/graph/scene";
import { INITIAL_STATE } from "../../src/graph/state";
import { dataOf, type RowSpec } from "./graphs";

const weight: RowSpec = { kind: "constant" };

function folded(rows: RowSpec[]) {
  const { nodes } = buildScene(new Graph(dataOf(rows)), INITIAL_STATE, new Folds());
  return nodes.flatMap((node) => (node.kind === "folded" ? [node.block.rows] : []));
}

test("the weights that nothing reads start folded into one box", () => {
  expect(folded([{}, weight, weight, weight, { operands: [0, 2] }])).toEqual([[1, 3]]);
});

test("a lone one, or one that is an output, keeps its own box", () => {
  expect(folded([weight, weight])).toEqual([]);
});
