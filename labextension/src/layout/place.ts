import type { Column } from "./columns";
import { Skyline } from "./ranges";

/**
 * Packs the columns, given from left to right, against the spine from both sides, and moves their
 * vertices and lanes there. Returns the left and right edge of the whole.
 */
export function placeColumns(
  ordered: readonly Column[],
  spine: Column,
  ranks: number,
): [number, number] {
  const rightEdge = new Skyline(ranks);
  // Mirrored, so that both skylines grow outwards.
  const leftEdge = new Skyline(ranks);

  const put = (column: Column, x: number) => {
    column.x = x;
    for (const part of column.vertices) part.x += x;
    for (const part of column.lanes) part.x += x;
    for (const { first, last, left, right } of column.extents) {
      rightEdge.raise(first, last, x + right);
      leftEdge.raise(first, last, -(x + left));
    }
  };
  const pack = (column: Column, direction: 1 | -1) => {
    const skyline = direction > 0 ? rightEdge : leftEdge;
    let distance = Infinity;
    for (const { other, straightAt } of column.links) {
      if (other.x !== null) distance = Math.min(distance, direction * (other.x + straightAt));
    }
    if (distance === Infinity) distance = 0;
    for (const { first, last, left, right } of column.extents) {
      distance = Math.max(distance, skyline.highest(first, last) + (direction > 0 ? -left : right));
    }
    put(column, direction * distance);
  };

  const middle = ordered.indexOf(spine);
  put(spine, 0);
  for (let i = middle + 1; i < ordered.length; i++) pack(ordered[i], 1);
  for (let i = middle - 1; i >= 0; i--) pack(ordered[i], -1);
  return [-leftEdge.highest(0, ranks - 1), rightEdge.highest(0, ranks - 1)];
}
