import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Folds } from "../../src/graph/folds";
import { Graph } from "../../src/graph/graph";
import { type BlockNode, buildScene, foldToOutline } from "../../src/graph/scene";
import {
  chainOf,
  dataOf,
  foldedTo,
  outlineOf,
  pictureOf,
  programs,
  sceneOf,
  stateWith,
} from "./graphs";

describe("for any program and any folding", () => {
  const holds = (name: string, check: (scene: ReturnType<typeof sceneOf>) => void) =>
    test(name, () => {
      const property = fc.property(programs, fc.nat(2), (rows, depth) =>
        check(sceneOf(rows, {}, foldedTo(depth))),
      );
      fc.assert(property, { seed: 11, numRuns: 150 });
    });

  holds("every row has a place, and every edge points down", (scene) => {
    const picture = pictureOf(scene);
    expect(scene.nodeOfRow).not.toContain(-1);
    const rising = scene.edges.filter(
      ({ source, target }) => picture.rectOf(source).bottom >= picture.rectOf(target).top,
    );
    expect(rising).toEqual([]);
  });

  holds("every operand is an edge, a line in the box, or within a fold", (scene) => {
    const { data, userOfSlot } = scene.graph;
    const lost = Array.from(data.operands).filter((value, slot) => {
      const target = scene.nodeOfRow[userOfSlot[slot]];
      const node = scene.nodes[target];
      const edge = scene.edges[scene.edgeOfSlot[slot]];
      if (edge) return edge.source !== scene.nodeOfRow[value] || edge.target !== target;
      if (node.kind === "expr") return !node.inlined.includes(slot);
      return data.kind[value] !== "constant" && scene.nodeOfRow[value] !== target;
    });
    expect(lost).toEqual([]);
  });
});

describe("scopes", () => {
  const layers = chainOf(9, (row) => ({ scope: row < 5 ? "net/layer.0" : "net/layer.1" }));

  test("fold to a depth, and repeats are numbered", () => {
    const scene = sceneOf(layers, {}, foldedTo(1));
    expect(outlineOf(scene)).toEqual([
      "0",
      "frame net: 1 2 3 4 5 6 7 8",
      "folded layer.0: 1 2 3 4",
      "folded layer.1: 5 6 7 8",
    ]);
    expect(scene.nodes[3]).toMatchObject({ block: { repeat: { index: 2, count: 2 } } });
  });

  test("with other ops are not repeats", () => {
    const scene = sceneOf(layers.with(8, { ...layers[8], op: "relu" }), {}, foldedTo(1));
    expect(scene.nodes[3]).not.toHaveProperty("block.repeat");
  });

  test("that hold only one other share its frame, and tiny ones get none", () => {
    const rows = chainOf(7, (row) => ({ scope: row < 5 ? "a/b" : "tiny" }));
    const scene = sceneOf(rows, {}, foldedTo(0));
    expect(outlineOf(scene)).toEqual(["0", "folded a/b: 1 2 3 4", "5", "6"]);
    expect(scene.scopes.hint(5)).toBe("tiny");
  });

  test("that the data leaves and enters again fold in parts", () => {
    const rows = chainOf(6, (row) => ({ scope: row === 3 ? "" : "a" }));
    expect(outlineOf(sceneOf(rows, {}, foldedTo(0)))).toEqual([
      "0",
      "folded a: 1 2",
      "3",
      "folded a: 4 5",
    ]);
  });

  test("that are only interleaved in the text stay whole", () => {
    const rows = chainOf(9, (row) => ({
      operands: [Math.max(row - 2, 0)],
      scope: row % 2 ? "a" : "b",
    }));
    expect(outlineOf(sceneOf(rows, {}, foldedTo(0)))).toEqual([
      "0",
      "folded a: 1 3 5 7",
      "folded b: 2 4 6 8",
    ]);
  });

  test("with the same name fold one by one", () => {
    const data = dataOf(layers);
    const graph = new Graph({
      ...data,
      groups: data.groups?.map((group) => ({ ...group, label: "fn" })),
    });
    const folds = new Folds();
    folds.set((buildScene(graph, stateWith(), folds).nodes[2] as BlockNode).block, true);
    expect(outlineOf(buildScene(graph, stateWith(), folds)).slice(2, 4)).toEqual([
      "folded fn: 1 2 3 4",
      "frame fn: 5 6 7 8",
    ]);
  });

  test("can be turned off", () => {
    expect(outlineOf(sceneOf(layers, { scopes: false }, foldedTo(0))).join("")).toBe("012345678");
  });
});

test("a constant sits in its users, and alone only if it has none", () => {
  const scene = sceneOf([{}, { kind: "constant" }, { kind: "constant" }, { operands: [0, -1, 1] }]);
  expect(outlineOf(scene)).toEqual(["0", "2", "3"]);
  expect(scene.nodes[2]).toMatchObject({ row: 3, inlined: [2] });
});

test("a bound argument's edge goes to the parameter, not the call", () => {
  const data = dataOf([{}, {}, { operands: [1] }, { op: "call", operands: [2, 0] }]);
  const graph = new Graph({ ...data, bindings: [{ call: 3, argument: 0, parameter: 1 }] });
  expect([0, 1, 2, 3].map((row) => graph.operandsOf(row))).toEqual([[], [0], [1], [2]]);
});

test("the data runs straight past a longer chain of work on a weight", () => {
  const picture = pictureOf(
    sceneOf([...chainOf(5).with(0, { kind: "constant" }), {}, { operands: [4, 5] }]),
  );
  const middles = [5, 6]
    .map((row) => picture.rectOf(picture.scene.nodeOfRow[row]))
    .map(({ left, right }) => (left + right) / 2);
  expect(middles[0]).toBe(middles[1]);
});

test("hidden shape arithmetic leaves a line in the box that uses it", () => {
  const rows = [...chainOf(3, () => ({ shape: true })), { operands: [0, 2] }];
  const scene = sceneOf(rows, { shapeArithmetic: "hide" });
  expect(outlineOf(scene)).toEqual(["0", "3"]);
  expect(scene.nodeOfRow[2]).toBe(scene.nodeOfRow[3]);
});

test("a neighbourhood reaches as far as its radius, and not sideways through a shared operand", () => {
  const rows = [{}, {}, ...[1, 2, 3, 4, 5, 6, 7].map((row) => ({ operands: [row, 0] }))];
  expect(outlineOf(sceneOf(rows, { neighbourhood: { rows: [5], radius: 2 } })).join("")).toBe(
    "034567",
  );
});

describe("a diff", () => {
  const rows = chainOf(12, (row) => ({ state: row === 6 ? "changed" : "same" }));

  test("folds what is not next to a change", () => {
    expect(outlineOf(sceneOf(rows))).toEqual([
      ...["0", "folded stretch: 1 2 3 4"],
      ...["5", "6", "7", "folded stretch: 8 9 10 11"],
    ]);
  });

  test("opens a stretch around an exposed row", () => {
    const folds = new Folds();
    folds.expose(1, []);
    expect(outlineOf(sceneOf(rows, {}, folds)).slice(0, 3)).toEqual([
      "0",
      "1",
      "folded stretch: 2 3 4",
    ]);
  });

  test("keeps the box and old edge of an op that became a constant", () => {
    const scene = sceneOf([
      {},
      { operands: [0], state: "removed" },
      { kind: "constant", operands: [1], state: "changed" },
      { operands: [0, 2] },
    ]);
    expect(outlineOf(scene)).toEqual(["0", "1", "2", "3"]);
    expect(scene.edges).toContainEqual({ source: 1, target: 2, value: 1, state: "removed" });
  });

  test("without changes folds nothing", () => {
    expect(outlineOf(sceneOf(chainOf(6, () => ({ state: "same" })))).join("")).toBe("012345");
  });

  test("of two swapped ops has a cycle, and is drawn with all of its edges", () => {
    const scene = sceneOf([
      {},
      { operands: [0, 2], state: "changed" },
      { operands: [1, 0], state: "changed" },
    ]);
    const drawn = pictureOf(scene).layout.wires.edge.filter((edge) => edge >= 0);
    expect([...drawn.sort()]).toEqual([0, 1, 2, 3, 4]);
  });
});

test("a chain of 30,000 rows needs no deep recursion", () => {
  const scene = sceneOf(
    chainOf(30_000, (row) => ({ scope: `s${row >> 2}` })),
    {},
    foldedTo(0),
  );
  expect(scene.nodes.filter((node) => node.kind === "folded")).toHaveLength(7_499);
});

test("malformed data is refused with the place and cause", () => {
  const data = dataOf(chainOf(3));
  expect(() => new Graph({ ...data, operands: [0, 7] })).toThrow(
    "operands[1] is 7, outside -1 to 2",
  );
  expect(() => new Graph({ ...data, type: [] })).toThrow("type has 0 entries, not 3");
});

test("many values from a fold to one box share an edge, and the fold still lists them", () => {
  const made = [1, 2, 3, 4, 5, 6];
  const rows = [{}, ...made.map(() => ({ operands: [0], scope: "a" })), { operands: made }];
  const { nodes, edges, edgeOfSlot } = sceneOf(rows, {}, foldedTo(0));
  const fold = nodes.findIndex(({ kind }) => kind === "folded");
  expect((nodes[fold] as BlockNode).results).toEqual(made);
  expect(edges.filter(({ source }) => source === fold)).toHaveLength(1);
  expect([...edgeOfSlot.slice(-6)].map((edge) => edges[edge].source)).toEqual(made.map(() => fold));
});

test("an outline opens a scope that would be the only box", () => {
  const graph = new Graph(
    dataOf(chainOf(33, (row) => ({ scope: row ? `step/layer${(row - 1) >> 3}` : "" }))),
  );
  const folds = new Folds();
  foldToOutline(graph, stateWith({}), folds);
  const { nodes } = buildScene(graph, stateWith({}), folds);
  expect(nodes.filter(({ kind }) => kind === "folded")).toHaveLength(4);
});

test("the many outputs of a fold share a pill", () => {
  const outputs = [1, 2, 3, 4, 5, 6];
  const data = dataOf([{}, ...outputs.map(() => ({ operands: [0], scope: "a" }))]);
  const { nodes, edges } = buildScene(new Graph({ ...data, outputs }), stateWith({}), foldedTo(0));
  expect(nodes.flatMap((node) => (node.kind === "output" ? node.name : []))).toEqual(["6 outputs"]);
  expect(edges).toHaveLength(2);
});
