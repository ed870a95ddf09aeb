/** The graph coloured by error. */
import type { Overlay, Row } from "../../graph/types";
import { css, finiteRange, gradient, heatScale, NAN_COLOR } from "../colors";
import { formatNumber } from "../format";
import type { Coloring } from "../model/overlays";
import type { Shown } from "../model/shown";
import type { Measure, TensorError, TensorPair, Verdict } from "./model";

const AGREES = "#6fb98f";
const LEAST_DECADES = 3;

export const formatError = (value: number | null): string =>
  value === null ? "∞" : formatNumber(value, 3);

/** The pairs that differ by more than rounding, the worst first. */
export function ranked({ pairs }: Verdict, { part, metric }: Measure): TensorPair[] {
  const size = (pair: TensorPair) => pair[part][metric] ?? Number.MAX_VALUE;
  return pairs.filter((pair) => !pair[part].agrees).sort((a, b) => size(b) - size(a));
}

/** Rounding noise gets one calm colour, so that the scale is left to the real differences. */
export function errorColoring(shown: Shown, verdict: Verdict, measure: Measure): Coloring {
  const { part, metric } = measure;
  const rowOf = (pair: TensorPair) => shown.rowAt({ graph: verdict.graph, row: pair.id });
  const errors = new Map(verdict.pairs.map((pair) => [rowOf(pair), pair[part]]));
  const differing = ranked(verdict, measure);
  const range = finiteRange(differing.map((pair) => pair[part][metric] || null));
  const top = Math.ceil(Math.log10(range?.[1] ?? 1));
  const bottom = Math.min(Math.floor(Math.log10(range?.[0] ?? 1)), top - LEAST_DECADES);
  const scale = heatScale(10 ** bottom, 10 ** top);

  const overlay: Overlay = (row) => {
    const error = errors.get(row);
    if (!error) return undefined;
    const value = error[metric];
    if (error.agrees) return { color: AGREES };
    const color = value === null ? NAN_COLOR : scale.color(Math.max(value, scale.low));
    return { color: css(color), text: formatError(value) };
  };
  const rowsWhere = (test: (error: TensorError) => boolean): Row[] =>
    [...errors].filter(([, error]) => test(error)).map(([row]) => row);
  const swatches = [
    { color: AGREES, label: "Within tolerance", rows: rowsWhere(({ agrees }) => agrees) },
    {
      color: css(NAN_COLOR),
      label: "Shape, NaN or Inf differs",
      rows: rowsWhere((error) => !error.agrees && error[metric] === null),
    },
  ];
  const ramp = {
    gradient: gradient(scale),
    low: formatNumber(scale.low),
    high: formatNumber(scale.high),
    logarithmic: true,
  };
  return {
    overlay,
    ramp: range ? ramp : undefined,
    swatches: swatches.filter(({ rows }) => rows.length > 0),
    peak: differing.slice(0, 1).map(rowOf)[0],
    note: "Grey nodes have no counterpart.",
  };
}
