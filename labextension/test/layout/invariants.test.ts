import fc from "fast-check";
import { expect, test } from "vitest";
import { layOut } from "../../src/layout/layout";
import { type Layout, type LayoutInput, SPACING } from "../../src/layout/types";
import { layoutInputs } from "./inputs";

const EPSILON = 1e-6;
type Rect = [left: number, top: number, right: number, bottom: number];

const rectOf = ({ x, y, width, height }: Layout, node: number): Rect => [
  x[node],
  y[node],
  x[node] + width[node],
  y[node] + height[node],
];

const intersect = (a: Rect, b: Rect) =>
  a[0] < b[2] - EPSILON && b[0] < a[2] - EPSILON && a[1] < b[3] - EPSILON && b[1] < a[3] - EPSILON;

const contains = (a: Rect, b: Rect) =>
  a[0] <= b[0] + EPSILON &&
  a[1] <= b[1] + EPSILON &&
  a[2] >= b[2] - EPSILON &&
  a[3] >= b[3] - EPSILON;

function segmentsOf({ wires: { x1, y1, bend, x2, y2 } }: Layout, wire: number): Rect[] {
  return [
    [x1[wire], y1[wire], x1[wire], bend[wire]],
    [Math.min(x1[wire], x2[wire]), bend[wire], Math.max(x1[wire], x2[wire]), bend[wire]],
    [x2[wire], bend[wire], x2[wire], y2[wire]],
  ];
}

/** An edge's wires, from its source to its target. */
function pathOf({ wires }: Layout, edge: number): number[] {
  const path: number[] = [];
  for (let wire = wires.edge.indexOf(edge); wire >= 0; wire = wires.previous[wire])
    path.unshift(wire);
  return path;
}

function encloses({ parent }: LayoutInput, frame: number, node: number): boolean {
  let ancestor = parent[node];
  while (ancestor > frame) ancestor = parent[ancestor];
  return ancestor === frame;
}

function holds(name: string, faults: (input: LayoutInput, layout: Layout) => Iterable<unknown>) {
  test(name, () => {
    const property = fc.property(layoutInputs, (input) => {
      expect([...faults(input, layOut(input))]).toEqual([]);
    });
    fc.assert(property, { seed: 5, numRuns: 250 });
  });
}

holds("nodes lie inside their frame and overlap nothing else", function* (input, layout) {
  const whole: Rect = [0, 0, layout.totalWidth, layout.totalHeight];
  for (const [node, parent] of input.parent.entries()) {
    const rect = rectOf(layout, node);
    if (!contains(parent < 0 ? whole : rectOf(layout, parent), rect))
      yield { node, outside: parent };
    for (let other = 0; other < node; other++) {
      if (!encloses(input, other, node) && intersect(rect, rectOf(layout, other)))
        yield { node, other };
    }
  }
});

holds(
  "each edge runs unbroken and downwards from its source to its target",
  function* (input, layout) {
    const { x1, y1, bend, x2, y2 } = layout.wires;
    for (const [edge, source] of input.source.entries()) {
      const [left, , right, bottom] = rectOf(layout, source);
      let reached: Rect = [left, bottom, right, bottom];
      for (const w of pathOf(layout, edge)) {
        if (!contains(reached, [x1[w], y1[w], x1[w], y1[w]])) yield { edge, brokenAt: w };
        if (!(y1[w] <= bend[w] && bend[w] <= y2[w])) yield { edge, risesAt: w };
        reached = [x2[w], y2[w], x2[w], y2[w]];
      }
      const target = rectOf(layout, input.target[edge]);
      if (!contains([target[0], target[1], target[2], target[1]], reached)) yield { edge, reached };
    }
  },
);

holds("no edge passes through a box, or a frame that it has no end in", function* (input, layout) {
  for (const [edge, source] of input.source.entries()) {
    const segments = pathOf(layout, edge).flatMap((wire) => segmentsOf(layout, wire));
    for (const node of input.parent.keys()) {
      if (encloses(input, node, source) || encloses(input, node, input.target[edge])) continue;
      if (segments.some((segment) => intersect(segment, rectOf(layout, node))))
        yield { edge, node };
    }
  }
});

holds("a label is clear of all boxes and of other boxes' edges", function* (input, layout) {
  for (const [node, width] of input.labelWidth.entries()) {
    if (width === 0) continue;
    const [left, , right, top] = rectOf(layout, node);
    const label: Rect = [
      (left + right - width) / 2,
      top,
      (left + right + width) / 2,
      top + SPACING.label,
    ];
    for (const other of input.parent.keys()) {
      if (!encloses(input, other, node) && intersect(label, rectOf(layout, other)))
        yield { node, other };
    }
    for (const [edge, source] of input.source.entries()) {
      if (source === node) continue;
      const segments = pathOf(layout, edge).flatMap((wire) => segmentsOf(layout, wire));
      if (segments.some((segment) => intersect(segment, label))) yield { node, edge };
    }
  }
});

holds("two values never share a stretch of line", function* (input, layout) {
  const valueOfWire = new Map<number, string>();
  for (const [edge, source] of input.source.entries()) {
    for (const wire of pathOf(layout, edge))
      valueOfWire.set(wire, `${source}.${input.value[edge]}`);
  }
  const segments = [...valueOfWire].flatMap(([wire, value]) =>
    segmentsOf(layout, wire).map((rect) => ({ rect, value })),
  );
  for (const [index, { rect: a, value }] of segments.entries()) {
    for (const { rect: b, value: other } of segments.slice(0, index)) {
      const across = Math.min(a[2], b[2]) - Math.max(a[0], b[0]);
      const down = Math.min(a[3], b[3]) - Math.max(a[1], b[1]);
      if (value !== other && Math.min(across, down) > -0.5 && Math.max(across, down) > 1) {
        yield { value, other, a, b };
      }
    }
  }
});
