export interface Rect {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

export function overlap(a: Rect, b: Rect): boolean {
  return a.left <= b.right && b.left <= a.right && a.top <= b.bottom && b.top <= a.bottom;
}

export function union(a: Rect, b: Rect): Rect {
  return {
    left: Math.min(a.left, b.left),
    top: Math.min(a.top, b.top),
    right: Math.max(a.right, b.right),
    bottom: Math.max(a.bottom, b.bottom),
  };
}

export function grow({ left, top, right, bottom }: Rect, by: number): Rect {
  return { left: left - by, top: top - by, right: right + by, bottom: bottom + by };
}

const BUCKET = 64;

/** Finds the rectangles in an area, by keeping them from top to bottom in bounded buckets. */
export class SpatialIndex {
  readonly #buckets: { bounds: Rect; items: Int32Array; largest: number }[] = [];

  constructor(readonly rects: readonly Rect[]) {
    const order = new Int32Array(rects.keys()).sort((a, b) => rects[a].top - rects[b].top);
    for (let start = 0; start < order.length; start += BUCKET) {
      const items = order.subarray(start, start + BUCKET);
      const members = Array.from(items, (item) => rects[item]);
      const largest = Math.max(...members.map(extentOf));
      this.#buckets.push({ bounds: members.reduce(union), items, largest });
    }
  }

  /** Those that touch the area and are at least `smallest` wide or high, from top to bottom. */
  within(area: Rect, smallest = 0): number[] {
    const found: number[] = [];
    for (const { bounds, items, largest } of this.#buckets) {
      if (largest < smallest || !overlap(bounds, area)) continue;
      for (const item of items) {
        const rect = this.rects[item];
        if (overlap(rect, area) && extentOf(rect) >= smallest) found.push(item);
      }
    }
    return found;
  }
}

const extentOf = (rect: Rect) => Math.max(rect.right - rect.left, rect.bottom - rect.top);
