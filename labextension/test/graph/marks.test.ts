import { expect, test } from "vitest";
import { Mark, markPicture } from "../../src/graph/marks";
import type { GraphState } from "../../src/graph/types";
import { Walker } from "../../src/graph/walk";
import { chainOf, foldedTo, pictureOf, type RowSpec, sceneOf, stateWith } from "./graphs";

/** 0 feeds 1 and 2, which meet in 3. */
const diamond: RowSpec[] = [{}, { operands: [0] }, { operands: [0] }, { operands: [1, 2] }];

function marked(rows: RowSpec[], change: Partial<GraphState>, mark: number) {
  const picture = pictureOf(sceneOf(rows, change));
  const marks = markPicture(picture, stateWith(change));
  const { nodes, edges } = picture.scene;
  const isWhollyMarked = (edge: number) => {
    let all = true;
    picture.traceBack(edge, (wire) => {
      all &&= (marks.wires[wire] & mark) !== 0;
      return true;
    });
    return all && nodes[edges[edge].target].kind !== "output";
  };
  return {
    rows: [...marks.rows.keys()].filter((row) => marks.rows[row] & mark),
    edges: edges.filter((_, edge) => isWhollyMarked(edge)).map((e) => `${e.source}>${e.target}`),
  };
}

test("a selection lights its ancestors, and only their branch of a shared lane", () => {
  expect(marked(diamond, { selection: [2] }, Mark.lit)).toEqual({ rows: [0, 2], edges: ["0>2"] });
});

test("the light stops at cuts", () => {
  const lit = marked(chainOf(5), { selection: [4], cuts: [2] }, Mark.lit);
  expect(lit).toEqual({ rows: [2, 3, 4], edges: ["2>3", "3>4"] });
});

test("each side of a diff shows its own rows and edges", () => {
  const rows = diamond
    .with(1, { operands: [0], state: "removed" })
    .with(2, { operands: [0], state: "added" });
  expect(marked(rows, { diffSide: "before" }, Mark.shown)).toEqual({
    rows: [0, 1, 3],
    edges: ["0>1", "1>3"],
  });
  expect(marked(rows, { diffSide: "after" }, Mark.shown)).toEqual({
    rows: [0, 2, 3],
    edges: ["0>2", "2>3"],
  });
});

test("in a merged diff, what was removed is no ancestor of what is left", () => {
  const rows = diamond.with(1, { operands: [0], state: "removed" });
  expect(marked(rows, { selection: [3] }, Mark.lit).rows).toEqual([0, 2, 3]);
  expect(marked(rows, { selection: [1] }, Mark.lit).rows).toEqual([0, 1]);
});

test("a folded box has the marks of what it hides", () => {
  const picture = pictureOf(
    sceneOf(
      chainOf(6, () => ({ scope: "a" })),
      {},
      foldedTo(0),
    ),
  );
  const { nodes } = markPicture(picture, stateWith({ highlights: [3] }));
  expect(Array.from(nodes, (marks) => (marks & Mark.highlighted) !== 0)).toEqual([
    false,
    true,
    false,
  ]);
});

test("keys walk the straight edge, and sideways through the other choices", () => {
  const picture = pictureOf(sceneOf(diamond));
  const walker = new Walker();
  expect(walker.vertical(picture, 3, -1, "merged")).toBe(1);
  expect(walker.sideways(picture, 1, 1, "merged")).toBe(2);
  expect(walker.vertical(picture, 2, -1, "merged")).toBe(0);
  expect(walker.vertical(picture, 0, -1, "merged")).toBeUndefined();
});

test("keys step over a folded box as one node", () => {
  const rows = chainOf(7, (row) => ({ scope: row < 6 ? "a" : "" }));
  expect(new Walker().vertical(pictureOf(sceneOf(rows, {}, foldedTo(0))), 1, 1, "merged")).toBe(6);
});
