import { type Lane, laneOf, type Net, portX, trunkX, type Vertex } from "./level";
import { SPACING } from "./types";

/** The room that something takes in the ranks `first` to `last`. */
export interface Extent {
  first: number;
  last: number;
  left: number;
  right: number;
}

/** An edge between two columns, as seen from one of them. */
export interface Link {
  other: Column;
  /** The gap between ranks that it crosses in: gap r lies under rank r. */
  gap: number;
  /** The side of the other column that its port lies on: -1, 1, or 0 for either. */
  side: number;
  /** How far right of the other column this one must be for the edge to run straight. */
  straightAt: number;
}

/** A chain with its lanes, or a lane alone: things that move sideways together. */
export class Column {
  readonly vertices: Vertex[] = [];
  readonly lanes: Lane[] = [];
  readonly extents: Extent[] = [];
  readonly links: Link[] = [];
  /** The first and last gap that it reaches. */
  top = Infinity;
  bottom = -Infinity;
  x: number | null = null;
  /** Its place from left to right in an earlier layout, or -1. */
  formerPlace = -1;

  get span(): number {
    return this.bottom - this.top;
  }

  occupy(first: number, last: number, x: number, halfWidth: number): void {
    this.extents.push({ first, last, left: x - halfWidth, right: x + halfWidth });
    this.top = Math.min(this.top, Math.max(first - 1, 0));
    this.bottom = Math.max(this.bottom, last);
  }
}

/** Makes a column of each chain and each lane. Positions are from the column's own origin. */
export function buildColumns(chains: readonly Vertex[][]): Column[] {
  const owners = new Map<Vertex | Lane, Column>();
  const columns = chains.map((chain) => columnOfChain(chain, owners));
  const columnOf = (part: Vertex | Lane) => owners.get(part) as Column;

  for (const net of chains.flat().flatMap((vertex) => vertex.outputs)) {
    const { source } = net;
    const straight = source.straightOut;
    const first = straight?.net === net ? straight.target.rank : source.rank + 1;
    const lastUse = net.taps.reduce((a, b) => (b.target.rank > a.target.rank ? b : a));
    if (lastUse.target.rank > first) {
      const lane = { first, last: lastUse.target.rank - 1, x: 0 };
      let column: Column;
      if (!straight) {
        column = columnOf(source);
        lane.x = portX(net);
      } else if (!lastUse.target.straightIn) {
        column = columnOf(lastUse.target);
        lane.x = lastUse.target.x + lastUse.offset;
        lastUse.target.straightIn = lastUse;
      } else {
        column = new Column();
        columns.push(column);
      }
      net.lane = lane;
      owners.set(lane, column);
      column.lanes.push(lane);
      column.occupy(lane.first, lane.last, lane.x, SPACING.laneMargin);
      link(columnOf(source), column, first - 1, portX(net) - lane.x, outputSide(net), 0);
    }
  }
  for (const target of chains.flat()) {
    for (const tap of target.inputs) {
      const lane = laneOf(tap);
      const inputSide = target.straightIn ? Math.sign(tap.offset - target.straightIn.offset) : 0;
      const shift = trunkX(tap) - target.x - tap.offset;
      const from = columnOf(lane ?? tap.net.source);
      link(
        from,
        columnOf(target),
        target.rank - 1,
        shift,
        lane ? 0 : outputSide(tap.net),
        inputSide,
      );
    }
  }
  return columns;
}

function columnOfChain(chain: readonly Vertex[], owners: Map<Vertex | Lane, Column>): Column {
  const column = new Column();
  column.formerPlace = chain.find((vertex) => vertex.place >= 0)?.place ?? -1;
  let axis = 0;
  // The boxes that lead up to the first frame can follow its way in at no cost.
  let mayShift = chain[0].role === "box";
  for (const vertex of chain) {
    const tap = vertex.straightIn;
    // After that, the way out stays on the axis even if the way in cannot, so chains never drift.
    const wayOut = vertex.straightOut?.net;
    vertex.x = axis - ((mayShift ? tap : (wayOut ?? tap))?.offset ?? 0);
    const first = (tap?.net.source.rank ?? vertex.rank) + 1;
    if (first < vertex.rank) column.occupy(first, vertex.rank - 1, axis, SPACING.laneMargin);
    axis = vertex.x + (wayOut?.offset ?? 0);
    mayShift &&= vertex.role === "box";
    const width = vertex.breadth;
    const margin = width > 0 ? SPACING.boxMargin : SPACING.laneMargin;
    column.occupy(vertex.rank, vertex.rank, vertex.x, width / 2 + margin);
    column.vertices.push(vertex);
    owners.set(vertex, column);
  }
  return column;
}

function outputSide(net: Net): number {
  const straight = net.source.straightOut;
  return straight ? Math.sign(net.offset - straight.net.offset) : 0;
}

function link(
  from: Column,
  to: Column,
  gap: number,
  shift: number,
  sideAtFrom: number,
  sideAtTo: number,
): void {
  if (from === to) return;
  to.links.push({ other: from, gap, side: sideAtFrom, straightAt: shift });
  from.links.push({ other: to, gap, side: sideAtTo, straightAt: -shift });
  for (const column of [from, to]) {
    column.top = Math.min(column.top, gap);
    column.bottom = Math.max(column.bottom, gap);
  }
}
