import fc from "fast-check";
import { expect, test } from "vitest";
import { layOut } from "../../src/layout/layout";
import type { Layout } from "../../src/layout/types";
import { boxes, chain, type EdgeSpec, inputOf } from "./inputs";

const centres = ({ x, width }: Layout) => Array.from(x, (left, node) => left + width[node] / 2);

/** The x of each vertical line that passes a height. */
function linesAt({ wires: { x1, y1, bend, x2, y2 } }: Layout, y: number): number[] {
  const passing = [...x1.keys()].filter((wire) => y1[wire] <= y && y < y2[wire]);
  return [...new Set(passing.map((wire) => (y < bend[wire] ? x1[wire] : x2[wire])))];
}

/** Residual blocks of four boxes. In every third, the shortcut has a box of its own. */
function residualNetwork(blocks: number) {
  const edges: EdgeSpec[] = [];
  const main = [0];
  let count = 1;
  for (let block = 0; block < blocks; block++) {
    const start = count - 1;
    const [a, b, c] = [count++, count++, count++];
    const shortcut = block % 3 === 0 ? count++ : start;
    if (shortcut !== start) edges.push([start, shortcut]);
    const sum = count++;
    edges.push([start, a], [a, b], [b, c], [c, sum], [shortcut, sum]);
    main.push(a, b, c, sum);
  }
  return { count, edges, main };
}

test("an empty graph has no size", () => {
  expect(layOut(inputOf([], []))).toMatchObject({ totalWidth: 0, totalHeight: 0 });
});

test("an edge that points backwards is refused", () => {
  expect(() => layOut(inputOf(boxes(2), [[1, 0]]))).toThrow("edge 0 runs from node 1 back to 0");
});

test("the main chain of a residual network is straight", () => {
  const { count, edges, main } = residualNetwork(9);
  const x = centres(layOut(inputOf(boxes(count), edges)));
  expect(new Set(main.map((node) => x[node])).size).toBe(1);
});

test("the main chain stays straight through frames", () => {
  const nodes = [{}, {}, { parent: 1 }, { parent: 1, width: 300 }, { parent: 1 }, {}];
  const edges: EdgeSpec[] = [
    [0, 2],
    [2, 3],
    [3, 4],
    [0, 4],
    [4, 5],
  ];
  const x = centres(layOut(inputOf(nodes, edges)));
  expect(new Set([0, 2, 3, 4, 5].map((node) => x[node])).size).toBe(1);
});

test("of two ways into a frame, the one with the longer path behind it is straight", () => {
  const nodes = [{}, {}, {}, {}, { parent: 3 }, {}];
  const edges: EdgeSpec[] = [
    [1, 2],
    [0, 4],
    [2, 4],
    [4, 5],
  ];
  const x = centres(layOut(inputOf(nodes, edges)));
  expect([x[2], x[5]]).toEqual([x[4], x[4]]);
});

test("the data runs straight past a longer branch of shape arithmetic", () => {
  const nodes = [{}, { weight: -0.5 }, { weight: -0.5 }, {}];
  const x = centres(layOut(inputOf(nodes, [...chain(4), [0, 3]])));
  expect(x[3]).toBe(x[0]);
  expect(x[1]).not.toBe(x[0]);
});

test("a value with many users takes one lane", () => {
  const uses = Array.from({ length: 20 }, (_, i): EdgeSpec => [0, 3 + 2 * i]);
  const layout = layOut(inputOf([{ atTop: true }, ...boxes(42)], [...chain(43).slice(1), ...uses]));
  for (let node = 2; node < 41; node++) expect(linesAt(layout, layout.y[node] + 1)).toHaveLength(1);
});

test("nested shortcuts do not cross: the longer runs outside or opposite", () => {
  const layout = layOut(inputOf(boxes(7), [...chain(7), [0, 6], [2, 4]]));
  const axis = centres(layout)[0];
  const [outer] = linesAt(layout, layout.y[1] + 1);
  const [inner] = linesAt(layout, layout.y[3] + 1).filter((x) => x !== outer);
  expect((inner - axis) / (outer - axis)).toBeLessThan(1);
});

test("overlapping shortcuts take opposite sides", () => {
  const layout = layOut(inputOf(boxes(7), [...chain(7), [0, 4], [2, 6]]));
  const axis = centres(layout)[0];
  const sides = linesAt(layout, layout.y[3] + 1).map((x) => Math.sign(x - axis));
  expect(sides.sort()).toEqual([-1, 1]);
});

test("a short branch is not torn apart by a source that feeds its second box", () => {
  const branch: EdgeSpec[] = [
    [0, 7],
    [7, 9],
    [8, 9],
    [9, 10],
    [6, 10],
  ];
  const { y } = layOut(inputOf(boxes(11), [...chain(7), ...branch]));
  expect([y[7], y[8], y[9]]).toEqual([y[1], y[1], y[2]]);
});

test("a run of boxes beside a tall frame stays together", () => {
  const nodes = [{}, { parent: 0, height: 900 }, { atTop: true }, {}, {}, {}];
  const layout = layOut(
    inputOf(nodes, [
      [2, 3],
      [3, 4],
      [4, 5],
      [1, 5],
    ]),
  );
  expect(layout.y[4] - layout.y[2]).toBeLessThan(120);
});

test("inserting a box in the main chain moves the others only down, by one row", () => {
  const { count, edges, main } = residualNetwork(9);
  const before = layOut(inputOf(boxes(count), edges));
  const property = fc.property(fc.constantFrom(...main.slice(0, -1)), (after) => {
    const moved = (node: number) => (node > after ? node + 1 : node);
    const rewired = edges.map(([s, t]): EdgeSpec => [s >= after ? s + 1 : s, moved(t)]);
    const layout = layOut(inputOf(boxes(count + 1), [...rewired, [after, after + 1]]));
    for (let node = 0; node < count; node++) {
      expect(layout.x[moved(node)]).toBe(before.x[node]);
      expect(layout.y[moved(node)] - before.y[node]).toBeGreaterThanOrEqual(0);
      expect(layout.y[moved(node)] - before.y[node]).toBeLessThan(60);
    }
  });
  fc.assert(property, { seed: 3, numRuns: 30 });
});

test("20,000 boxes with shortcuts across them all need a few wires an edge", () => {
  const count = 20_000;
  const shortcuts = Array.from({ length: count / 2 - 1 }, (_, i): EdgeSpec => [i, count - 1 - i]);
  const edges = [...chain(count), ...shortcuts];
  expect(layOut(inputOf(boxes(count), edges)).wires.x1.length).toBeLessThan(3 * edges.length);
});

test("boxes without edges fill a block beside the graph, not one row", () => {
  const layout = layOut(inputOf(boxes(3 + 100), chain(3)));
  expect(new Set(layout.y).size).toBe(10);
  expect(layout.totalWidth).toBeLessThan(12 * 120);
});
