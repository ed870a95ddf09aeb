import type { Tap, Vertex } from "./level";

/**
 * Splits the vertices into paths to be drawn straight, the heaviest first, and records their
 * edges in `straightIn` and `straightOut`. Former chains come before weight.
 */
export function findChains(vertices: readonly Vertex[]): Vertex[][] {
  for (const vertex of vertices) {
    vertex.above = vertex.weight + vertex.inputs.reduce((w, tap) => Math.max(w, upwards(tap)), 0);
  }
  for (const vertex of vertices.toReversed()) {
    vertex.below =
      vertex.weight + usesOf(vertex).reduce((w, tap) => Math.max(w, downwards(tap)), 0);
  }

  const free = new Set(vertices);
  const extend = (chain: Vertex[], way: typeof UP, former: number) => {
    const loyalty = (tap: Tap) =>
      way.end(tap).chain < 0 ? 0 : way.end(tap).chain === former ? 1 : -1;
    const beats = (a: Tap, b: Tap) =>
      (loyalty(a) - loyalty(b) || way.weight(a) - way.weight(b)) > 0;
    for (;;) {
      let best: Tap | null = null;
      for (const tap of way.taps(chain[chain.length - 1])) {
        if (free.has(way.end(tap)) && (!best || beats(tap, best))) best = tap;
      }
      if (!best) return chain;
      best.target.straightIn = best.net.source.straightOut = best;
      free.delete(way.end(best));
      chain.push(way.end(best));
    }
  };
  const chains: Vertex[][] = [];
  const turnOf = ({ chain }: Vertex) => (chain < 0 ? Number.MAX_SAFE_INTEGER : chain);
  for (const seed of vertices.toSorted((a, b) => turnOf(a) - turnOf(b) || b.through - a.through)) {
    if (free.delete(seed))
      chains.push(extend(extend([seed], UP, seed.chain).reverse(), DOWN, seed.chain));
  }
  return chains;
}

/** The weight that a path misses by using a side entrance or exit of a frame. */
function shortfall({ net, target, entry }: Tap): number {
  const exit = net.source.role === "frame" && net.feeder?.target;
  return (entry ? target.weight - entry.below : 0) + (exit ? net.source.weight - exit.above : 0);
}

const upwards = (tap: Tap) => tap.net.source.above - shortfall(tap);
const downwards = (tap: Tap) => tap.target.below - shortfall(tap);
const usesOf = ({ outputs }: Vertex) =>
  outputs.length === 1 ? outputs[0].taps : outputs.flatMap((net) => net.taps);

const UP = { taps: (v: Vertex) => v.inputs, end: (tap: Tap) => tap.net.source, weight: upwards };
const DOWN = { taps: usesOf, end: (tap: Tap) => tap.target, weight: downwards };
