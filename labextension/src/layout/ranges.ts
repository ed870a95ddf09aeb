/** Heights over integer positions, raised and read a range at a time in logarithmic time. */
export class Skyline {
  /** Per tree node: the height that covers all of its range, and the greatest within it. */
  readonly #cover: Float64Array;
  readonly #peak: Float64Array;
  readonly #leaves: number;

  constructor(size: number) {
    this.#leaves = 2 ** Math.ceil(Math.log2(Math.max(size, 1)));
    this.#cover = new Float64Array(2 * this.#leaves).fill(-Infinity);
    this.#peak = this.#cover.slice();
  }

  raise(first: number, last: number, height: number): void {
    const cover = this.#cover;
    const peak = this.#peak;
    for (let l = first + this.#leaves, r = last + this.#leaves + 1; l < r; l >>= 1, r >>= 1) {
      if (l & 1) cover[l] = Math.max(cover[l++], height);
      if (r & 1) cover[--r] = Math.max(cover[r], height);
    }
    for (let l = first + this.#leaves, r = last + this.#leaves; l > 0; l >>= 1, r >>= 1) {
      peak[l] = Math.max(peak[l], height);
      peak[r] = Math.max(peak[r], height);
    }
  }

  highest(first: number, last: number): number {
    const cover = this.#cover;
    const peak = this.#peak;
    let height = -Infinity;
    for (let l = first + this.#leaves, r = last + this.#leaves + 1; l < r; l >>= 1, r >>= 1) {
      if (l & 1) height = Math.max(height, cover[l], peak[l++]);
      if (r & 1) height = Math.max(height, cover[--r], peak[r]);
    }
    for (let l = first + this.#leaves, r = last + this.#leaves; l > 0; l >>= 1, r >>= 1) {
      height = Math.max(height, cover[l], cover[r]);
    }
    return height;
  }
}

/** Counts at integer positions, summed over a range in logarithmic time (a Fenwick tree). */
export class Tally {
  readonly #sums: Int32Array;

  constructor(size: number) {
    this.#sums = new Int32Array(size + 1);
  }

  add(position: number, count: number): void {
    for (let i = position + 1; i < this.#sums.length; i += i & -i) this.#sums[i] += count;
  }

  /** The total at positions less than `end`. */
  before(end: number): number {
    let total = 0;
    for (let i = end; i > 0; i -= i & -i) total += this.#sums[i];
    return total;
  }
}
