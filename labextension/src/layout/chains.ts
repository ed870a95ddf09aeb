import type { Tap, Vertex } from "./level";

/**
 * Splits the vertices into paths to be drawn straight, the heaviest first, and records their
 * edges in `straightIn` and `straightOut`. Also returns the weight of the heaviest.
 */
export function findChains(vertices: readonly Vertex[]): { chains: Vertex[][]; weight: number } {
  const above = new Map<Vertex, number>();
  const below = new Map<Vertex, number>();
  const weightAbove = (vertex: Vertex) => above.get(vertex) ?? 0;
  const weightBelow = (vertex: Vertex) => below.get(vertex) ?? 0;
  const uses = (vertex: Vertex) =>
    vertex.outputs.length === 1 ? vertex.outputs[0].taps : vertex.outputs.flatMap((n) => n.taps);

  for (const vertex of vertices) {
    const most = vertex.inputs.reduce((w, tap) => Math.max(w, weightAbove(tap.net.source)), 0);
    above.set(vertex, most + vertex.weight);
  }
  for (const vertex of vertices.toReversed()) {
    const most = uses(vertex).reduce((w, tap) => Math.max(w, weightBelow(tap.target)), 0);
    below.set(vertex, most + vertex.weight);
  }
  const seeds = vertices
    .map((vertex) => ({
      vertex,
      through: weightAbove(vertex) + weightBelow(vertex) - vertex.weight,
    }))
    .sort((a, b) => b.through - a.through);

  const free = new Set(vertices);
  const sourceOf = (tap: Tap) => tap.net.source;
  const targetOf = (tap: Tap) => tap.target;
  const heaviest = (taps: readonly Tap[], end: (tap: Tap) => Vertex, weigh: typeof weightAbove) => {
    let best: Tap | null = null;
    for (const tap of taps) {
      if (free.has(end(tap)) && (!best || weigh(end(tap)) > weigh(end(best)))) best = tap;
    }
    if (best) {
      free.delete(end(best));
      best.target.straightIn = best.net.source.straightOut = best;
    }
    return best && end(best);
  };

  const chains: Vertex[][] = [];
  for (const { vertex } of seeds) {
    if (!free.delete(vertex)) continue;
    const chain: Vertex[] = [];
    for (let v: Vertex | null = vertex; v; v = heaviest(v.inputs, sourceOf, weightAbove)) {
      chain.push(v);
    }
    chain.reverse();
    for (let v = heaviest(uses(vertex), targetOf, weightBelow); v; ) {
      chain.push(v);
      v = heaviest(uses(v), targetOf, weightBelow);
    }
    chains.push(chain);
  }
  return { chains, weight: seeds[0]?.through ?? 0 };
}
