/** A picture's cells: where each is drawn, which elements it stands for, and its colour. */
import { fraction, type Rgba, type Scale } from "../colors";
import { formatFloat32, formatNumber } from "../format";
import type { Picture, Tensor } from "./types";

/** An extreme this many standard deviations from the mean is an outlier. */
const OUTLIER_DEVIATIONS = 8;

export interface Cell {
  plane: number;
  row: number;
  column: number;
}

export class Cells {
  readonly tensor: Tensor;
  readonly picture: Picture;
  readonly values: Float32Array | Float64Array;
  /** The size of the image, with one cell between tiles. */
  readonly width: number;
  readonly height: number;
  readonly #tilesAcross: number;

  constructor(tensor: Tensor, picture: Picture, buffer: DataView) {
    this.tensor = tensor;
    this.picture = picture;
    // A copy, because a buffer inside a kernel message need not be aligned.
    const bytes = buffer.buffer.slice(buffer.byteOffset, buffer.byteOffset + buffer.byteLength);
    this.values = picture.dtype === "float32" ? new Float32Array(bytes) : new Float64Array(bytes);
    const [planes, rows, columns] = picture.size;
    const tiles = picture.slicing.mode === "tiles" ? planes : 1;
    this.#tilesAcross = Math.ceil(Math.sqrt(tiles));
    this.width = this.#tilesAcross * (columns + 1) - 1;
    this.height = Math.ceil(tiles / this.#tilesAcross) * (rows + 1) - 1;
  }

  get isShrunk(): boolean {
    return this.picture.steps.some((step) => step > 1);
  }

  /** Whether an element is left out of the scale, and marked instead. */
  isSentinel(value: number): boolean {
    const { sentinels } = this.tensor.statistics;
    return !!sentinels && Number.isFinite(value) && Math.abs(value) >= sentinels.magnitude;
  }

  /** The cell at a pixel of the image, or null between tiles. */
  at(x: number, y: number): Cell | null {
    const [planes, rows, columns] = this.picture.size;
    if (x < 0 || y < 0 || x >= this.width || y >= this.height) return null;
    const plane = Math.floor(y / (rows + 1)) * this.#tilesAcross + Math.floor(x / (columns + 1));
    const cell = { plane, row: y % (rows + 1), column: x % (columns + 1) };
    return plane < planes && cell.row < rows && cell.column < columns ? cell : null;
  }

  offset({ plane, row, column }: Cell): number {
    const [, rows, columns] = this.picture.size;
    return (plane * rows + row) * columns + column;
  }

  /** The tensor's index of the first element in the cell. */
  index({ plane, row, column }: Cell): number[] {
    const { slicing, steps } = this.picture;
    const along = [plane, row * steps[0], column * steps[1]].slice(-slicing.axes.length);
    return slicing.start.map((first, axis) => first + (along[slicing.axes.indexOf(axis)] ?? 0));
  }

  /** Such as `[0, 3, 17]  0.25`. A shrunk cell gives its ranges, such as `[0, 4:8, 16:20]`. */
  describe(cell: Cell): string {
    const { slicing, steps } = this.picture;
    const { mode, axes, start, counts } = slicing;
    const index = this.index(cell).map((first, axis) => {
      const at = axes.indexOf(axis);
      if (mode === "rgb" && at === 0) return ":";
      const step = at < 0 ? 1 : (steps[at - axes.length + 2] ?? 1);
      return step > 1 ? `${first}:${Math.min(first + step, start[axis] + counts[at])}` : first;
    });
    const planes =
      mode === "rgb" ? [0, 1, 2] : mode === "line" && this.isShrunk ? [0, 1] : [cell.plane];
    const texts = planes.map((plane) => this.#text(this.offset({ ...cell, plane })));
    return `[${index.join(", ")}]  ${texts.join(mode === "line" ? " … " : ", ")}`;
  }

  #text(offset: number): string {
    const { exact, elements } = this.tensor;
    if (exact && !this.isShrunk) return exact[offset];
    const value = this.values[offset];
    if (elements === "bool") return String(value > 0);
    if (elements === "text") return `length ${value}`;
    if (elements === "complex") return `magnitude ${formatNumber(value)}`;
    if (elements === "integer" && !Number.isSafeInteger(value)) return `≈ ${value}`;
    if (!Number.isFinite(value)) return formatNumber(value);
    return this.picture.dtype === "float32" ? formatFloat32(value) : String(value);
  }

  color(cell: Cell, scale: Scale): Rgba {
    const value = (plane: number) => this.values[this.offset({ ...cell, plane })];
    if (this.picture.slicing.mode !== "rgb") return scale.color(value(cell.plane));
    const channels = [value(0), value(1), value(2)];
    const special = channels.find(Number.isNaN) ?? channels.find((one) => !Number.isFinite(one));
    if (special !== undefined) return scale.color(special);
    const [red, green, blue] = channels.map((one) => 255 * fraction(one, scale.low, scale.high));
    return [red, green, blue, 255];
  }

  /** The pixels of a shrunk picture that hold the least or greatest element, if it is an outlier. */
  outliers(): [x: number, y: number][] {
    const { least, greatest, mean, deviation } = this.tensor.statistics;
    if (!this.isShrunk || this.picture.slicing.mode !== "heatmap" || !deviation) return [];
    return [least, greatest].flatMap((extreme) => {
      if (!extreme || Math.abs(extreme.value - (mean ?? 0)) < OUTLIER_DEVIATIONS * deviation)
        return [];
      const at = this.isSentinel(extreme.value) ? -1 : this.values.indexOf(extreme.value);
      return at < 0 ? [] : [[at % this.width, Math.floor(at / this.width)]];
    });
  }

  /** RGBA bytes of the image, and the pixels that hold a NaN or an infinity. */
  paint(scale: Scale): {
    pixels: Uint8ClampedArray<ArrayBuffer>;
    special: [x: number, y: number, color: Rgba][];
  } {
    const pixels = new Uint8ClampedArray(4 * this.width * this.height);
    const special: [number, number, Rgba][] = [];
    const marks = [scale.color(NaN), scale.color(Infinity)];
    for (let y = 0; y < this.height; y++) {
      for (let x = 0; x < this.width; x++) {
        const cell = this.at(x, y);
        if (!cell) continue;
        const color = this.color(cell, scale);
        pixels.set(color, 4 * (y * this.width + x));
        if (marks.includes(color)) special.push([x, y, color]);
      }
    }
    return { pixels, special };
  }
}
