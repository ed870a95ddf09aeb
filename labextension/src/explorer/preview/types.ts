/** Python's reply to `preview`. `irviz/view/preview/` writes it. */
import type { Occasion } from "../debug/model";

export type Mode = "line" | "heatmap" | "tiles" | "rgb";

/**
 * `axes` are the axes drawn, ending in rows and columns. `start` has a position on every axis:
 * the one chosen, or the first visible if the axis is drawn. `counts` parallels `axes`.
 */
export interface Slicing {
  mode: Mode;
  axes: number[];
  start: number[];
  counts: number[];
  /** The shape that the view was chosen on. An axis that was seen whole stays so in another. */
  shape?: number[];
}

export interface Extreme {
  value: number;
  text: string;
  index: number[];
}

export interface Statistics {
  size: number;
  nans: number;
  infinities: number;
  zeros: number;
  first_nan: number[] | null;
  first_infinity: number[] | null;
  least: Extreme | null;
  greatest: Extreme | null;
  /** Elements like a mask's: all those of at least `magnitude`. `others` is the range of the rest. */
  sentinels: { count: number; magnitude: number; others: [number, number] | null } | null;
  mean: number | null;
  deviation: number | null;
  histogram: number[];
}

/** Planes of cells, in the reply's buffer. A line has two: each cell's least and greatest. */
export interface Picture {
  slicing: Slicing;
  /** How many rows and columns one cell stands for. */
  steps: [number, number];
  size: [planes: number, rows: number, columns: number];
  dtype: "float32" | "float64";
}

export interface Tensor {
  kind: "tensor";
  dtype: string;
  elements: "bool" | "integer" | "float" | "complex" | "text";
  shape: number[];
  statistics: Statistics;
  picture: Picture | null;
  /** The visible elements as text, if they are few. */
  exact: string[] | null;
}

/** For a node in a loop or function: which of its runs a value is from. */
export interface Run {
  index: number;
  count: number;
  at: Occasion;
  severalCalls: boolean;
}

export type Value = (Tensor | { kind: "none" } | { kind: "failure"; error: string }) & {
  /** For a tuple or sequence, and each one nested in it: the item shown and how many there are. */
  items: [chosen: number, count: number][];
  sampled: boolean;
  /** What computed the value, where that is not irviz's own kernel. */
  engine: string;
  /** What the op has to say of this value, such as that it clamped an index. */
  remark?: string;
  run?: Run | null;
};
