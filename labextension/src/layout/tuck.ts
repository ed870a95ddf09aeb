import type { Tap, Vertex } from "./level";
import { SPACING } from "./types";

/**
 * Stacks a plain run of boxes in one rank where a tall frame leaves room beside it; otherwise the
 * frame would pull the run apart. The run's first box stands for it from then on, and takes over
 * its outputs. Returns the vertices that are left.
 */
export function tuckBesideFrames(vertices: readonly Vertex[], ranks: number): Vertex[] {
  const tallest = new Float64Array(ranks);
  for (const { role, rank, height } of vertices) {
    if (role === "frame") tallest[rank] = Math.max(tallest[rank], height);
  }
  const tucked = new Set<Vertex>();
  for (const head of vertices) {
    if (head.role !== "box" || tucked.has(head)) continue;
    for (let tap = onlyUse(head); tap; tap = onlyUse(head)) {
      const next = tap.target;
      const below = head.room + SPACING.aboveTracks + SPACING.belowTracks;
      if (next.role !== "box" || next.inputs.length > 1) break;
      if (below + next.room > tallest[head.rank]) break;
      head.stack.push({ tap, below });
      head.weight += next.weight;
      head.outputs = next.outputs;
      for (const net of next.outputs) net.source = head;
      tucked.add(next);
    }
  }
  return vertices.filter((vertex) => !tucked.has(vertex));
}

function onlyUse({ outputs }: Vertex): Tap | null {
  return outputs.length === 1 && outputs[0].taps.length === 1 ? outputs[0].taps[0] : null;
}
