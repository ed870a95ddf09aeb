import fc from "fast-check";
import { expect, test } from "vitest";
import { arrangementFor } from "../../src/graph/continuity";
import type { Picture } from "../../src/graph/picture";
import { pictureOf, programs, type RowSpec, sceneOf } from "./graphs";

function middleOf(picture: Picture, row: number): number {
  const { left, right } = picture.rectOf(picture.scene.nodeOfRow[row]);
  return (left + right) / 2;
}

/** Four branches of three ops each, which only the tie-break puts in order. */
const branches: RowSpec[] = [
  {},
  ...Array.from({ length: 12 }, (_, index) => ({ operands: [index % 3 ? index : 0] })),
  { operands: [3, 6, 9, 12] },
];

test.each([1, 3, 5, 8, 10, 12])("a new op after row %i moves no other box sideways", (after) => {
  const rewire = (operand: number) => (operand >= after ? operand + 1 : operand);
  const rows = branches
    .map(({ operands }): RowSpec => ({ operands: operands?.map(rewire) }))
    .toSpliced(after + 1, 0, { operands: [after] });
  const oldRowOf = (row: number) => (row === after + 1 ? -1 : row > after ? row - 1 : row);
  const old = pictureOf(sceneOf(branches));
  const scene = sceneOf(rows);
  const next = pictureOf(scene, arrangementFor(scene, old, oldRowOf));
  for (const row of rows.keys()) {
    if (oldRowOf(row) < 0) continue;
    // A badge that gains a digit widens its box a little.
    expect(Math.abs(middleOf(next, row) - middleOf(old, oldRowOf(row)))).toBeLessThan(15);
  }
});

test("laying out the same graph again moves nothing", () => {
  const property = fc.property(programs, (rows) => {
    const old = pictureOf(sceneOf(rows, { scopes: false }));
    const next = pictureOf(
      old.scene,
      arrangementFor(old.scene, old, (row) => row),
    );
    expect(next.layout.x).toEqual(old.layout.x);
  });
  fc.assert(property, { seed: 7, numRuns: 60 });
});
