import type { Column, Extent } from "./columns";
import { Skyline } from "./ranges";

type Direction = 1 | -1;

/**
 * Packs the columns, given from left to right, against the spine from both sides, and moves their
 * vertices and lanes there. Returns the left and right edge of the whole.
 */
export function placeColumns(
  ordered: readonly Column[],
  spine: Column,
  ranks: number,
): [number, number] {
  const middle = ordered.indexOf(spine);
  const right = ordered.slice(middle + 1);
  const left = ordered.slice(0, middle).reverse();
  spine.x = 0;
  pack(right, [spine], 1, ranks);
  pack(left, [spine, ...right], -1, ranks);
  relax(right, 1, ranks);
  relax(left, -1, ranks);

  const edges: [number, number] = [Infinity, -Infinity];
  for (const column of ordered) {
    const x = column.x ?? 0;
    for (const part of [...column.vertices, ...column.lanes]) part.x += x;
    for (const extent of column.extents) {
      edges[0] = Math.min(edges[0], x + extent.left);
      edges[1] = Math.max(edges[1], x + extent.right);
    }
  }
  return edges;
}

/** How far columns reach in one direction, rank by rank. Positions count in that direction. */
class Front {
  readonly #skyline: Skyline;

  constructor(
    private readonly direction: number,
    ranks: number,
  ) {
    this.#skyline = new Skyline(ranks);
  }

  add({ x, extents }: Column): void {
    for (const extent of extents) {
      const reach = this.direction * (x ?? 0) + reachOf(extent, this.direction);
      this.#skyline.raise(extent.first, extent.last, reach);
    }
  }

  /** The least position at which a column is clear of the front. */
  clearance({ extents }: Column): number {
    const needed = (extent: Extent) =>
      this.#skyline.highest(extent.first, extent.last) + reachOf(extent, -this.direction);
    return extents.reduce((most, extent) => Math.max(most, needed(extent)), -Infinity);
  }
}

const reachOf = ({ left, right }: Extent, direction: number) => (direction > 0 ? right : -left);

/** The positions, in ascending order, at which one of a column's edges would run straight. */
function wishes({ links }: Column, direction: Direction): number[] {
  return links
    .flatMap(({ other, straightAt }) =>
      other.x === null ? [] : direction * (other.x + straightAt),
    )
    .sort((a, b) => a - b);
}

function pack(columns: Column[], placed: Column[], direction: Direction, ranks: number): void {
  const front = new Front(direction, ranks);
  for (const column of placed) front.add(column);
  for (const column of columns) {
    column.x = direction * Math.max(wishes(column, direction)[0] ?? 0, front.clearance(column));
    front.add(column);
  }
}

/** Lets a column move back out, if most of its edges lead that way. */
function relax(columns: Column[], direction: Direction, ranks: number): void {
  const front = new Front(-direction, ranks);
  for (const column of columns.toReversed()) {
    const wished = wishes(column, direction);
    const median = wished[(wished.length - 1) >> 1] ?? -Infinity;
    const packed = direction * (column.x ?? 0);
    column.x = direction * Math.max(packed, Math.min(median, -front.clearance(column)));
    front.add(column);
  }
}
