import type { Net, Vertex } from "./level";

/** A branch this little shorter than its sibling starts beside it, rather than ends beside it. */
const SMALL_SLACK = 8;

/**
 * Puts each vertex, given in topological order, in a row. Rank 0 is the frame's top border, and
 * the returned rank its bottom border.
 */
export function assignRanks(vertices: readonly Vertex[]): number {
  let bottom = 1;
  for (const vertex of vertices) {
    if (vertex.role === "entry" || vertex.role === "exit") continue;
    vertex.rank = earliestRank(vertex);
    bottom = Math.max(bottom, vertex.rank + 1);
  }
  bottom = stackLoners(vertices, bottom);
  const feeders = feedersAmong(vertices);
  for (const vertex of vertices.toReversed()) {
    if (vertex.role === "exit") vertex.rank = bottom;
    else if (isMovable(vertex) && !feeders.has(vertex)) sinkToUsers(vertex);
  }
  const ends = new Map<Net, [number, number]>();
  for (const vertex of vertices) {
    if (feeders.has(vertex)) continue;
    for (const net of vertex.outputs) ends.set(net, lastTwoUses(net));
    if (isMovable(vertex) && vertex.inputs.some(({ net }) => ends.has(net)))
      raiseIfShorter(vertex, ends);
  }
  for (const feeder of [...feeders].reverse()) sinkToUsers(feeder);
  return bottom;
}

/** Boxes without edges, such as unused weights, fill columns rather than one endless row. */
function stackLoners(vertices: readonly Vertex[], bottom: number): number {
  const loners = vertices.filter(
    ({ role, atTop, inputs, outputs }) =>
      role === "box" && !atTop && inputs.length + outputs.length === 0,
  );
  const rows = Math.min(loners.length, Math.max(bottom - 1, Math.ceil(Math.sqrt(loners.length))));
  loners.forEach((loner, index) => {
    loner.rank = 1 + (index % rows);
  });
  return Math.max(bottom, rows + 1);
}

const isMovable = ({ role, atTop }: Vertex) => role !== "entry" && role !== "exit" && !atTop;

/** Small trees, such as a weight and its reshape, that serve one user and just follow it. */
function feedersAmong(vertices: readonly Vertex[]): Set<Vertex> {
  const feeders = new Set<Vertex>();
  for (const vertex of vertices) {
    const { inputs, outputs } = vertex;
    const hasOneUser = outputs.length === 1 && outputs[0].taps.length === 1;
    if (isMovable(vertex) && hasOneUser && inputs.every(({ net }) => feeders.has(net.source)))
      feeders.add(vertex);
  }
  return feeders;
}

function earliestRank(vertex: Vertex): number {
  return vertex.inputs.reduce((rank, tap) => Math.max(rank, tap.net.source.rank + 1), 1);
}

function sinkToUsers(vertex: Vertex): void {
  let firstUse = Infinity;
  for (const net of vertex.outputs) {
    for (const tap of net.taps) firstUse = Math.min(firstUse, tap.target.rank);
  }
  if (firstUse < Infinity) vertex.rank = firstUse - 1;
}

function lastTwoUses(net: Net): [number, number] {
  let [last, second] = [0, 0];
  for (const { target } of net.taps) {
    second = Math.max(second, Math.min(last, target.rank));
    last = Math.max(last, target.rank);
  }
  return [last, second];
}

/** Leaving one of many users of a value low keeps that value in one lane, not one per user. */
function raiseIfShorter(vertex: Vertex, ends: Map<Net, [number, number]>): void {
  const earliest = earliestRank(vertex);
  const slack = vertex.rank - earliest;
  let saved = 0;
  for (const { net } of vertex.inputs) {
    const [last, second] = ends.get(net) ?? [0, 0];
    if (last === vertex.rank) saved += last - Math.max(second, earliest);
  }
  if (slack <= SMALL_SLACK || saved >= slack * vertex.outputs.length) vertex.rank = earliest;
}
