import { type Net, portX, type Tap, trunkX, type Vertex, type Wire } from "./level";
import { spreadInputs } from "./ports";
import { assignTracks, type Run } from "./tracks";
import { SPACING } from "./types";

/** Beyond this height, a gap packs its tracks closer instead of growing. */
const TALLEST_TRACKS = 420;
/** With less room to spare than this, a box looks better in line with its rank. */
const WORTH_SINKING = 100;

/** What one net does in one gap: reach some of its users, and perhaps move into its lane. */
interface Stop extends Run {
  gap: number;
  taps: Tap[];
  entersLane: boolean;
}

/**
 * Sets each vertex's y and routes the nets. Wires run down inside the room of their column, and
 * sideways only in the gaps between ranks, so none can pass through a box.
 */
export function route(
  vertices: readonly Vertex[],
  ranks: number,
  top: number,
): { wires: Wire[]; height: number } {
  const rankHeights = new Float64Array(ranks);
  rankHeights[0] = top;
  for (const vertex of vertices) {
    if (vertex.role === "box") spreadInputs(vertex);
    rankHeights[vertex.rank] = Math.max(rankHeights[vertex.rank], vertex.room);
  }

  const nets = vertices.flatMap((vertex) => vertex.outputs);
  const stops = nets.map(stopsOf);
  const runs = Array.from({ length: ranks }, (): Run[] => []);
  for (const stop of stops.flat()) if (stop.to.length > 0) runs[stop.gap].push(stop);

  const rankTops = new Float64Array(ranks);
  const pitches = new Float64Array(ranks);
  for (let gap = 0; gap < ranks - 1; gap++) {
    const tracks = assignTracks(runs[gap]);
    pitches[gap] = Math.min(SPACING.track, TALLEST_TRACKS / tracks);
    const height = SPACING.aboveTracks + Math.round(tracks * pitches[gap]) + SPACING.belowTracks;
    rankTops[gap + 1] = rankTops[gap] + rankHeights[gap] + height;
  }
  for (const vertex of vertices) {
    // Nothing leads to a source, so it can sit low in a tall rank, near its users.
    const sinks = vertex.role !== "entry" && vertex.inputs.length === 0 && !vertex.atTop;
    const spare = rankHeights[vertex.rank] - vertex.room;
    vertex.y = rankTops[vertex.rank] + (sinks && spare > WORTH_SINKING ? spare : 0);
  }

  const wires = vertices.flatMap(placeStack);
  nets.forEach((net, index) => {
    let trunk: Wire | null = null;
    const add = (bend: number, x2: number, y2: number, edge = -1): Wire => {
      const x1 = trunk?.x2 ?? portX(net);
      const y1 = trunk?.y2 ?? net.source.y + net.source.reach;
      const wire = { x1, y1, bend, x2, y2, net, previous: trunk, edge, index: -1 };
      wires.push(wire);
      return wire;
    };
    for (const stop of stops[index]) {
      const gapTop = rankTops[stop.gap] + rankHeights[stop.gap];
      const bend = gapTop + SPACING.aboveTracks + stop.track * pitches[stop.gap];
      const forks = stop.taps.length > 1 || stop !== stops[index].at(-1);
      const allTurn = stop.to.length === stop.taps.length + Number(stop.entersLane);
      if (
        stop.sidestep !== undefined &&
        allTurn &&
        (stop.entersLane || stop === stops[index].at(-1))
      ) {
        trunk = add(gapTop + 2, stop.sidestep, gapTop + 4);
      } else if (forks) trunk = add(gapTop, stop.from, gapTop);
      for (const tap of stop.taps) {
        tap.wire = add(bend, tap.target.x + tap.offset, tap.target.y, tap.edge);
      }
      if (stop.entersLane && net.lane) trunk = add(bend, net.lane.x, rankTops[stop.gap + 1]);
    }
  });
  return { wires, height: rankTops[ranks - 1] };
}

/** Puts the boxes tucked under a vertex in place, and returns the wires between them. */
function placeStack(head: Vertex): Wire[] {
  const { x } = head;
  return head.stack.map(({ tap, below }, index) => {
    const above = head.stack[index - 1]?.tap.target ?? head;
    const y1 = above.y + above.height;
    const y2 = head.y + below;
    Object.assign(tap.target, { x, y: y2 });
    return {
      x1: x,
      y1,
      bend: y1,
      x2: x,
      y2,
      net: tap.net,
      previous: null,
      edge: tap.edge,
      index: -1,
    };
  });
}

function stopsOf(net: Net): Stop[] {
  const stops = new Map<number, Stop>();
  const turn = (gap: number, from: number, to: number): Stop => {
    const stop = stops.get(gap) ?? { gap, from, to: [], track: 0, taps: [], entersLane: false };
    stops.set(gap, stop);
    if (Math.abs(to - from) > 0.01) stop.to.push(to);
    return stop;
  };
  if (net.lane) turn(net.lane.first - 1, portX(net), net.lane.x).entersLane = true;
  for (const tap of net.taps) {
    turn(tap.target.rank - 1, trunkX(tap), tap.target.x + tap.offset).taps.push(tap);
  }
  return [...stops.values()].sort((a, b) => a.gap - b.gap);
}
