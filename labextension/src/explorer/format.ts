/** Numbers as short text. */

/** About `digits` significant digits, in whichever notation is shorter to read. */
export function formatNumber(value: number, digits = 4): string {
  if (Number.isNaN(value)) return "NaN";
  if (!Number.isFinite(value)) return value > 0 ? "inf" : "-inf";
  const magnitude = Math.abs(value);
  if (magnitude >= 1e6 || (magnitude < 1e-3 && value !== 0)) {
    return value
      .toExponential(digits - 2)
      .replace(/\.?0*e/, "e")
      .replace("e+", "e");
  }
  return String(magnitude >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

/** The shortest decimal that reads back as the same float32. */
export function formatFloat32(value: number): string {
  if (!Number.isFinite(value)) return formatNumber(value);
  for (let digits = 1; ; digits++) {
    const shorter = Number(value.toPrecision(digits));
    if (digits === 9 || Math.fround(shorter) === value) return String(shorter);
  }
}

/** Such as `1.23 MB` or `37.7 GFLOP`. */
export function formatQuantity(value: number, unit: string): string {
  const prefixes = ["", "k", "M", "G", "T", "P", "E"];
  let scaled = value;
  let step = 0;
  for (; scaled >= 999.5 && step < prefixes.length - 1; step++) scaled /= 1000;
  return `${Number(scaled.toPrecision(3))} ${prefixes[step]}${unit}`.trim();
}

export const formatCount = (count: number): string => count.toLocaleString("en-US");

export const plural = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Such as `batch=1, sequence=128`. */
export const formatDims = (dims: Record<string, number>): string =>
  Object.entries(dims)
    .map(([name, size]) => `${name}=${size}`)
    .join(", ");

export const px = (length: number): string => `${length}px`;

/** A clause as a sentence. */
export const sentence = (clause: string): string =>
  clause.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".");
