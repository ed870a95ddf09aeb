/** Traces and comparisons, as `irviz/view/timeline.py` and `verdict.py` write them. */
import type { DiffState } from "../../graph/types";

/** The place and the text of a line of the user's code, or nothing. */
export type Source = [place: string, text: string] | [];

/** A node that both versions of a graph have. */
export type RowPair = [before: number, after: number, state: DiffState];

export interface Step {
  name: string;
  seconds: number;
  /** Indices into the scene's graphs, equal if the pass returned its input. */
  before: number;
  after: number;
  pairs: RowPair[];
  counts: Record<Exclude<DiffState, "same">, number>;
  notes: string[];
  /** The functions beside `main` that the pass changed. */
  otherFunctions: string[];
  error: string;
}

export interface Trace {
  steps: Step[];
  /** The step to show first, or null for the input. */
  open: number | null;
}

export type Metric = "absolute" | "relative" | "cosine";
/** Null where there is no measure: the shapes differ, or only one side has a NaN or Inf. */
export type TensorError = Record<Metric, number | null> & { agrees: boolean };

export interface TensorPair {
  id: number;
  /** The name of the reference's tensor. */
  reference: string;
  /** The line of code that made it. */
  source: Source;
  made: TensorError;
  total: TensorError;
}

/** Which of a pair's six numbers colours the graph. */
export interface Measure {
  part: "made" | "total";
  metric: Metric;
}

/** One run of a node: the rows of the calls around it, and the trip of each loop around it. */
export interface Occasion {
  calls: number[];
  trips: number[];
}

/** A node at fault. */
export interface Finding {
  row: number;
  at: Occasion;
  reason: string;
  source: Source;
}

export interface Divergence extends Finding {
  kind: "logic" | "precision" | "interface" | "unchecked";
  pass: string | null;
  /** Whether the reference has a node that stands for this one. */
  hasReference: boolean;
}

export interface OutputCheck {
  name: string;
  id: number | null;
  /** Null if the output was not checked, for the reason in `problem`. */
  error: TensorError | null;
  problem: string;
}

/** The outcome of a comparison, by row in the scene's graph `graph`. */
export interface Verdict {
  graph: number;
  pairs: TensorPair[];
  first: Divergence | null;
  outputs: OutputCheck[];
  checked: { feeds: number; sampled: boolean; nodes: number; paired: number };
  unchecked: string[];
  notes: string[];
  /** In a trace, the step that it is the comparison across. */
  step?: number;
  sampled?: boolean;
}

/** Only a verdict that left nothing out agrees. */
export function outcomeOf({ first, outputs, unchecked }: Verdict) {
  if (first) return first.kind === "unchecked" ? "unchecked" : "diverges";
  const isWhole = unchecked.length === 0 && outputs.every(({ error }) => error?.agrees);
  return isWhole ? "agrees" : "unchecked";
}
