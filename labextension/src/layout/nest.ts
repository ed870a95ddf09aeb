import { Net, Tap, Vertex } from "./level";
import type { LayoutInput } from "./types";

/** Of two equal ways into a frame, the straight one is the one with more behind it. */
const TIE_BREAK = 2 ** -22;

/** The children of one frame, and the points where values cross its border. */
export interface Level {
  entries: Vertex[];
  children: Vertex[];
  exits: Vertex[];
}

/**
 * Turns nested nodes into one flat graph per frame, keyed by the frame's node, or -1 for the top.
 * A value crosses each border once, however many users it has on the other side.
 */
export function splitIntoLevels(input: LayoutInput): {
  vertices: Vertex[];
  levels: Map<number, Level>;
} {
  const { parent } = input;
  const levels = new Map<number, Level>();
  const levelOf = (frame: number): Level => {
    const level = levels.get(frame) ?? { entries: [], children: [], exits: [] };
    levels.set(frame, level);
    return level;
  };
  const vertices = Array.from(parent, (frame, node) => {
    const vertex = new Vertex(parent[node + 1] === node ? "frame" : "box");
    vertex.width = input.width[node];
    vertex.height = input.height[node];
    vertex.labelWidth = input.labelWidth[node];
    vertex.weight = input.weight[node];
    vertex.atTop = input.atTop[node] === 1;
    vertex.chain = input.former?.chain[node] ?? -1;
    vertex.place = input.former?.place[node] ?? -1;
    levelOf(frame).children.push(vertex);
    return vertex;
  });
  const lastInside = Int32Array.from(parent, (_, node) => node);
  for (let node = parent.length - 1; node >= 0; node--) {
    const frame = parent[node];
    if (frame >= 0) lastInside[frame] = Math.max(lastInside[frame], lastInside[node]);
  }
  const contains = (frame: number, node: number) =>
    frame < 0 || (frame < node && node <= lastInside[frame]);

  /** The weight of the heaviest path to each box, frames aside. */
  const upstream = input.weight.slice();

  for (const edges of edgesByValue(input)) {
    const source = input.source[edges[0]];
    /** This value's net in each frame that it has reached. */
    const nets = new Map([[parent[source], new Net(vertices[source])]]);
    let outermost = parent[source];
    for (const edge of edges) {
      const target = input.target[edge];
      upstream[target] = Math.max(upstream[target], upstream[source] + input.weight[target]);
      for (; !contains(outermost, target); outermost = parent[outermost]) {
        const exit = new Vertex("exit");
        levelOf(outermost).exits.push(exit);
        const outside = new Net(vertices[outermost]);
        outside.feeder = new Tap(nets.get(outermost) as Net, exit);
        nets.set(parent[outermost], outside);
      }
      const toEnter: number[] = [];
      for (let frame = parent[target]; !nets.has(frame); frame = parent[frame]) toEnter.push(frame);
      for (const frame of toEnter.reverse()) {
        const inside = new Net(new Vertex("entry"));
        inside.source.weight = upstream[source] * TIE_BREAK;
        levelOf(frame).entries.push(inside.source);
        inside.feeder = new Tap(nets.get(parent[frame]) as Net, vertices[frame]);
        inside.feeder.entry = inside.source;
        nets.set(frame, inside);
      }
      new Tap(nets.get(parent[target]) as Net, vertices[target]).edge = edge;
    }
  }
  return { vertices, levels };
}

/** The edges of each value, with sources and then targets in program order. */
function edgesByValue({ source, target, value }: LayoutInput): number[][] {
  const edges = Array.from(source, (_, edge) => edge).sort(
    (a, b) => source[a] - source[b] || value[a] - value[b] || target[a] - target[b],
  );
  const groups: number[][] = [];
  let last = -1;
  for (const edge of edges) {
    if (source[edge] >= target[edge]) {
      throw new RangeError(`edge ${edge} runs from node ${source[edge]} back to ${target[edge]}`);
    }
    if (source[edge] !== source[last] || value[edge] !== value[last]) groups.push([]);
    groups[groups.length - 1].push(edge);
    last = edge;
  }
  return groups;
}
