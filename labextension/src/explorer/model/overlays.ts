/** Colourings of the graph, each with its legend. */
import type { Overlay, Row } from "../../graph/types";
import {
  css,
  finiteRange,
  gradient,
  HOTTEST,
  heatScale,
  INFINITY_COLOR,
  MASK_COLOR,
  NAN_COLOR,
} from "../colors";
import { formatCount, formatDims, formatNumber, formatQuantity } from "../format";
import type { Cost, Scene } from "./scene";
import type { Shown } from "./shown";

export interface Coloring {
  overlay: Overlay;
  ramp?: { gradient: string; low: string; high: string; logarithmic: boolean };
  swatches?: { color: string; label: string; rows: Row[] }[];
  /** The row with the greatest number. */
  peak?: Row;
  note?: string;
}

/** Python's reply to `ranges`, per ID: null where there is no value, or no finite element. */
export interface Ranges {
  low: (number | null)[];
  high: (number | null)[];
  nans: (number | null)[];
  infinities: (number | null)[];
  sentinels: (number | null)[];
  failures: number;
  sampled: boolean;
}

export const COSTS = {
  flops: { label: "FLOPs", unit: "FLOP" },
  parameterBytes: { label: "Parameter bytes", unit: "B" },
  activationBytes: { label: "Activation bytes", unit: "B" },
} as const;

const MOST_DECADES = 6;

/** Colours the rows that have a number. */
function numberColoring(
  numbers: Map<Row, number>,
  format: (value: number) => string,
  describe: (row: Row, value: number) => string = (_, value) => format(value),
): Coloring {
  const range = finiteRange(numbers.values());
  const [least, greatest] = range ?? [0, 0];
  const leastSize = finiteRange([...numbers.values()].filter(Boolean))?.[0] ?? 0;
  // One zero or epsilon among the numbers would leave all else the same colour.
  const sizes = heatScale(Math.max(leastSize, greatest / 10 ** MOST_DECADES), greatest);
  const scale = least >= 0 && sizes.logarithmic ? sizes : heatScale(least, greatest);
  const overlay: Overlay = (row) => {
    const value = numbers.get(row);
    if (value === undefined) return undefined;
    const color = value === Infinity ? HOTTEST : scale.color(value);
    return { color: css(color), text: describe(row, value) };
  };
  const rowWith = (wanted: number) => [...numbers].find(([, value]) => value === wanted)?.[0];
  const infinite = rowWith(Infinity);
  if (!range) return { overlay, peak: infinite, note: "No node has a finite number." };
  const { low, high, logarithmic } = scale;
  return {
    overlay,
    ramp: {
      gradient: gradient(scale),
      low: (low > least ? "≤ " : "") + format(low),
      high: (infinite === undefined ? "" : "≥ ") + format(high),
      logarithmic,
    },
    peak: infinite ?? rowWith(high),
  };
}

function byRow(shown: Shown, graph: number, values: (number | null)[]): Map<Row, number> {
  const numbers = new Map<Row, number>();
  values.forEach((value, row) => {
    if (value) numbers.set(shown.rowAt({ graph, row }), value);
  });
  return numbers;
}

function swatchColoring(
  swatches: NonNullable<Coloring["swatches"]>,
  describe: (row: Row) => string | undefined = () => undefined,
): Coloring {
  const colors = new Map(swatches.flatMap(({ rows, color }) => rows.map((row) => [row, color])));
  const overlay: Overlay = (row) => {
    const color = colors.get(row);
    return color === undefined ? undefined : { color, text: describe(row) };
  };
  return { overlay, swatches };
}

export function dynamicColoring(shown: Shown, graph: number): Coloring {
  const { dynamic, type } = shown.scene.graphs[graph].columns;
  const rows = [...byRow(shown, graph, dynamic).keys()];
  const isUnknown = (row: Row) => type[shown.rowIn(graph, row)].includes("?");
  return swatchColoring([
    { color: "#f0a030", label: "Named dimension", rows: rows.filter((row) => !isUnknown(row)) },
    { color: "#e04848", label: "Unknown dimension", rows: rows.filter(isUnknown) },
  ]);
}

export function costColoring(
  shown: Shown,
  graph: number,
  cost: Cost,
  measure: keyof typeof COSTS,
): Coloring {
  const format = (value: number) => formatQuantity(value, COSTS[measure].unit);
  const dims = measure === "parameterBytes" ? "" : formatDims(cost.dims);
  const rows = cost[measure].flatMap((value, row) =>
    value === null ? shown.rowAt({ graph, row }) : [],
  );
  return {
    note: dims && `At ${dims}`,
    ...numberColoring(byRow(shown, graph, cost[measure]), format),
    swatches:
      rows.length > 0 ? [{ color: css(MASK_COLOR), label: "Left out: cost unknown", rows }] : [],
  };
}

export function customColoring(shown: Shown, { ids, values }: Scene["overlays"][number]): Coloring {
  const rows = shown.rowsOfIds(ids);
  return numberColoring(new Map(rows.map((row, at) => [row, Number(values[at])])), formatNumber);
}

function rangesNote({ failures, sampled }: Ranges): string {
  const notes = [sampled && "On sample inputs.", failures && `${failures} could not be computed.`];
  return notes.filter(Boolean).join(" ");
}

export function rangeColoring(shown: Shown, graph: number, ranges: Ranges): Coloring {
  const { low, high } = ranges;
  const magnitudes = low.map((least, id) =>
    Math.max(Math.abs(least ?? 0), Math.abs(high[id] ?? 0)),
  );
  const masked = byRow(shown, graph, ranges.sentinels);
  const describe = (row: Row) => {
    const id = shown.rowIn(graph, row);
    const range = `${formatNumber(low[id] ?? 0, 3)} … ${formatNumber(high[id] ?? 0, 3)}`;
    return masked.has(row) ? `${range} + mask` : range;
  };
  const real = numberColoring(byRow(shown, graph, magnitudes), formatNumber, describe);
  const color = css(MASK_COLOR);
  return {
    ...real,
    overlay: (row) => real.overlay(row) ?? (masked.has(row) ? { color, text: "mask" } : undefined),
    swatches:
      masked.size > 0 ? [{ color, label: "Has mask-like elements", rows: [...masked.keys()] }] : [],
    note: `Largest magnitude${masked.size > 0 ? " of the others" : ""}. ${rangesNote(ranges)}`,
  };
}

export function nonFiniteColoring(shown: Shown, graph: number, ranges: Ranges): Coloring {
  const nans = byRow(shown, graph, ranges.nans);
  const infinities = byRow(shown, graph, ranges.infinities);
  const describe = (row: Row) =>
    nans.has(row)
      ? `${formatCount(nans.get(row) ?? 0)} NaN`
      : `${formatCount(infinities.get(row) ?? 0)} Inf`;
  const swatches = [
    { color: css(INFINITY_COLOR), label: "Has Inf", rows: [...infinities.keys()] },
    { color: css(NAN_COLOR), label: "Has NaN", rows: [...nans.keys()] },
  ];
  return { ...swatchColoring(swatches, describe), note: rangesNote(ranges) };
}
