import fc from "fast-check";
import type { LayoutInput } from "../../src/layout/types";

export interface NodeSpec {
  parent?: number;
  width?: number;
  height?: number;
  labelWidth?: number;
  weight?: number;
  atTop?: boolean;
  former?: number;
}

export type EdgeSpec = [source: number, target: number, value?: number];

export function inputOf(nodes: NodeSpec[], edges: EdgeSpec[]): LayoutInput {
  return {
    parent: new Int32Array(nodes.map((node) => node.parent ?? -1)),
    width: new Float64Array(nodes.map((node) => node.width ?? 100)),
    height: new Float64Array(nodes.map((node) => node.height ?? 26)),
    labelWidth: new Float64Array(nodes.map((node) => node.labelWidth ?? 0)),
    weight: new Float64Array(nodes.map((node) => node.weight ?? 1)),
    atTop: new Uint8Array(nodes.map((node) => Number(node.atTop ?? false))),
    source: new Int32Array(edges.map((edge) => edge[0])),
    target: new Int32Array(edges.map((edge) => edge[1])),
    value: new Int32Array(edges.map((edge) => edge[2] ?? 0)),
  };
}

export const boxes = (count: number): NodeSpec[] => Array.from({ length: count }, () => ({}));

export const chain = (count: number): EdgeSpec[] =>
  Array.from({ length: count - 1 }, (_, node) => [node, node + 1]);

const step = fc.record({
  closes: fc.constantFrom(0, 0, 0, 0, 1, 2),
  opens: fc.constantFrom(0, 0, 0, 0, 1, 2),
  width: fc.integer({ min: 20, max: 260 }),
  height: fc.integer({ min: 20, max: 110 }),
  labelWidth: fc.oneof(fc.constant(0), fc.integer({ min: 20, max: 300 })),
  weight: fc.constantFrom(1, 1, 1, -0.5),
  atTop: fc.boolean(),
  former: fc.integer({ min: -1, max: 6 }),
  operands: fc.array(
    fc.record({
      back: fc.oneof(fc.nat(2), fc.nat(40)),
      value: fc.constantFrom(0, 0, 0, 1),
    }),
    { maxLength: 3 },
  ),
});

/** Random programs, flat or nested, with both short and long edges. */
export const layoutInputs = fc
  .tuple(fc.array(step, { minLength: 1, maxLength: 45, size: "max" }), fc.boolean(), fc.boolean())
  .map(([steps, nested, remembers]) => {
    const nodes: NodeSpec[] = [];
    const edges = new Map<string, EdgeSpec>();
    const leaves: number[] = [];
    const frames: number[] = [];
    for (const { closes, opens, operands, atTop, ...size } of steps) {
      frames.length = Math.max(0, frames.length - closes);
      for (let i = 0; nested && i < opens; i++) {
        frames.push(nodes.push({ parent: frames.at(-1), width: size.width }) - 1);
      }
      for (const { back, value } of leaves.length > 0 ? operands : []) {
        const edge: EdgeSpec = [
          leaves[leaves.length - 1 - (back % leaves.length)],
          nodes.length,
          value,
        ];
        edges.set(edge.join(), edge);
      }
      const node = { ...size, parent: frames.at(-1), atTop: atTop && operands.length === 0 };
      leaves.push(nodes.push(node) - 1);
    }
    const input = inputOf(nodes, [...edges.values()]);
    // The invariants must hold whatever an earlier layout is said to have done.
    const chain = new Int32Array(nodes.map((node) => node.former ?? -1));
    return remembers ? { ...input, former: { chain, place: chain.toReversed() } } : input;
  });
