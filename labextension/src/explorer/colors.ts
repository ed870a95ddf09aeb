/** Colour scales, shared by previews and overlays. */

export type Rgba = readonly [red: number, green: number, blue: number, alpha: number];
type Ramp = readonly Rgba[];

const SEQUENTIAL: Ramp = [
  [20, 22, 66, 255],
  [44, 70, 168, 255],
  [38, 141, 214, 255],
  [110, 208, 226, 255],
  [250, 250, 214, 255],
];
/** Zero is transparent, so that it takes the background of a light or a dark theme. */
const NEGATIVE: Ramp = [
  [70, 150, 240, 0],
  [46, 130, 240, 185],
  [28, 88, 214, 255],
];
const POSITIVE: Ramp = [
  [245, 140, 60, 0],
  [244, 116, 44, 185],
  [214, 48, 28, 255],
];
const HEAT: Ramp = [
  [250, 222, 130, 255],
  [247, 160, 66, 255],
  [228, 84, 56, 255],
  [204, 32, 110, 255],
];
export const HOTTEST = HEAT[HEAT.length - 1];
export const NAN_COLOR: Rgba = [255, 40, 220, 255];
export const INFINITY_COLOR: Rgba = [40, 220, 70, 255];
export const MASK_COLOR: Rgba = [132, 138, 148, 255];

export const css = ([red, green, blue, alpha]: Rgba): string =>
  `rgb(${red} ${green} ${blue} / ${(alpha / 255).toFixed(2)})`;

export interface Scale {
  low: number;
  high: number;
  diverging: boolean;
  color(value: number): Rgba;
}

function along(ramp: Ramp, position: number): Rgba {
  const scaled = Math.max(0, Math.min(1, position || 0)) * (ramp.length - 1);
  const index = Math.min(Math.floor(scaled), ramp.length - 2);
  const mix = (channel: number) => {
    const from = ramp[index][channel];
    return Math.round(from + (ramp[index + 1][channel] - from) * (scaled - index));
  };
  return [mix(0), mix(1), mix(2), mix(3)];
}

/** Where `value` lies from `low` (0) to `high` (1). Halving first keeps float64's range finite. */
export const fraction = (value: number, low: number, high: number): number =>
  high > low ? (value / 2 - low / 2) / (high / 2 - low / 2) : value > 0 ? 1 : 0;

function scale(low: number, high: number, diverging: boolean, finite: Scale["color"]): Scale {
  const color = (value: number) =>
    Number.isFinite(value) ? finite(value) : Number.isNaN(value) ? NAN_COLOR : INFINITY_COLOR;
  return { low, high, diverging, color };
}

/** The share of the ramp that a typical element should reach, and the most it may be bent. */
const TYPICAL_POSITION = 0.2;
const LEAST_EXPONENT = 0.35;

/**
 * For a tensor's elements: centred on zero if they have both signs. Where a few outliers would
 * leave all the other `values` one colour, the ramp is bent towards them, as its gradient shows.
 */
export function valueScale(
  low: number,
  high: number,
  values: Iterable<number> = [],
  diverging = low < 0 && high > 0,
): Scale {
  const reach = Math.max(-low, high);
  const position = (value: number) =>
    diverging ? Math.abs(value) / (reach || 1) : fraction(value, low, high);
  let [sum, count] = [0, 0];
  for (const value of values) {
    if (Number.isFinite(value)) [sum, count] = [sum + position(value), count + 1];
  }
  const isBent = sum < TYPICAL_POSITION * count;
  const exponent = isBent
    ? Math.max(LEAST_EXPONENT, Math.log(TYPICAL_POSITION) / Math.log(sum / count))
    : 1;
  const color = (value: number) =>
    along(!diverging ? SEQUENTIAL : value < 0 ? NEGATIVE : POSITIVE, position(value) ** exponent);
  return diverging ? scale(-reach, reach, true, color) : scale(low, high, false, color);
}

/** For a number per node: logarithmic if the numbers are positive and span over two decades. */
export function heatScale(low: number, high: number): Scale & { logarithmic: boolean } {
  const logarithmic = low > 0 && high / low > 100;
  const warp = logarithmic ? Math.log : (value: number) => value;
  const color = (value: number) => along(HEAT, fraction(warp(value), warp(low), warp(high)));
  return { ...scale(low, high, false, color), logarithmic };
}

/** A scale as a CSS gradient from its low end to its high end. */
export function gradient(of: Scale & { logarithmic?: boolean }): string {
  const stops = Array.from({ length: 65 }, (_, step) => {
    const t = step / 64;
    const value = of.logarithmic
      ? of.low ** (1 - t) * of.high ** t
      : of.low * (1 - t) + of.high * t;
    return css(of.color(value));
  });
  return `linear-gradient(to right, ${stops.join(", ")})`;
}

/** The least and greatest finite values, or null if there is none. */
export function finiteRange(values: Iterable<number | null>): [number, number] | null {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value === null || !Number.isFinite(value)) continue;
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return low <= high ? [low, high] : null;
}
