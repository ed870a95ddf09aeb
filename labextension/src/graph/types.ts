/** What the graph view takes and offers. It knows nothing of Jupyter or of the IR. */

/**
 * An index into the columns of a `GraphData`. The view addresses expressions by row, because
 * in a diff two expressions can have the same `%N`.
 */
export type Row = number;

/** One value per row: an array or a typed array. */
export type Column<T> = ArrayLike<T>;

/**
 * - `input`: a parameter, drawn as a pill.
 * - `constant`: a constant or weight, drawn inside each user's box, or alone if it has no user.
 * - `op`: anything else, such as a call, a tuple, a tuple's item or a function.
 */
export type Kind = "input" | "constant" | "op";

/** Decides an op's colour. */
export const FAMILIES = [
  "linear", // convolutions, matrix products, recurrent cells
  "activation",
  "normalization",
  "reduction", // pooling too
  "elementwise",
  "layout", // reshape, transpose, concatenate
  "indexing", // gather, slice, scatter
  "quantization", // casts too
  "control", // If, Loop, functions and their calls
  "other",
] as const;
export type Family = (typeof FAMILIES)[number];

export type DiffState = "same" | "added" | "removed" | "changed" | "retyped";

/** A name scope, function or control-flow body. Groups nest. */
export interface Group {
  /** The last part of the path, such as `layer.3`, `@main` or `then_branch`. */
  label: string;
  /** The index of the enclosing group, which must come earlier, or -1. */
  parent: number;
  kind: "scope" | "function" | "body" | "unused";
}

/** A graph as columns of equal length, in program order. Optional columns default to nothing. */
export interface GraphData {
  /** The `%N`. In a diff, the new one, or the old one of a removed expression. */
  id: Column<number>;
  kind: Column<Kind>;
  /** The title of an op's box, such as `onnx.Softmax`. */
  op: Column<string>;
  family: Column<Family>;
  /** The source name, or "". It is the title of an input and the label of a weight. */
  name: Column<string>;
  /** Such as `f32[batch,12,?]`, or "". Dimensions that are not numbers stand out. */
  type: Column<string>;
  /** Row r's operands are `operands[operandStart[r]]` up to `operandStart[r + 1]`. */
  operandStart: Column<number>;
  /** Rows, or -1 for an omitted operand. */
  operands: Column<Row>;
  /** The results of the graph. */
  outputs: Column<Row>;
  /** Parallel to `outputs`. */
  outputNames?: Column<string>;
  /** A small constant's value, such as `[0, -1]`, or an op's main attributes, such as `axis=1`. */
  detail?: Column<string>;

  /** Truthy where the expression only computes with shapes. */
  shapeArithmetic?: Column<number | boolean>;
  /** Why the expression is ill-typed, or "". */
  error?: Column<string>;
  /** The index of the innermost group, or -1. */
  group?: Column<number>;
  groups?: readonly Group[];
  bindings?: readonly Binding[];
  diff?: DiffColumns;
}

/**
 * Says that an operand of a call is passed to a parameter of a function that only this call uses.
 * Its edge is then drawn to the parameter, so that the data is seen to flow through the function.
 */
export interface Binding {
  call: Row;
  argument: Row;
  parameter: Row;
}

/** Makes a `GraphData` the merged graph of two versions. The merged graph may have cycles. */
export interface DiffColumns {
  state: Column<DiffState>;
  /** Parallel to `operands`: `added` or `removed` for an edge that only one version has. */
  operandState: Column<"same" | "added" | "removed">;
  /** The old version's values, read where the row is in both versions. */
  before: {
    id: Column<number>;
    type: Column<string>;
    op?: Column<string>;
    detail?: Column<string>;
  };
}

/** A row's CSS colour and a short text, such as `1.2 GFLOP`. Rows without one turn grey. */
export type Overlay = (row: Row) => { color: string; text?: string } | undefined;

/** A row to point out in a snapshot. */
export interface Flag {
  row: Row;
  text: string;
}

/** All that the host can set. */
export interface GraphState {
  /** Selected rows. Their ancestors, as far as the cuts, are lit. */
  selection: readonly Row[];
  /** Rows that an extraction would turn into inputs. */
  cuts: readonly Row[];
  /** Search results, pattern matches or a chain of causes. */
  highlights: readonly Row[];
  overlay: Overlay | null;
  shapeArithmetic: "show" | "dim" | "hide";
  /** Whether name scopes are drawn as frames. Functions and bodies always are. */
  scopes: boolean;
  /** Shows only the ancestors and descendants within `radius` edges of `rows`. */
  neighbourhood: { rows: readonly Row[]; radius: number } | null;
  diffSide: "merged" | "before" | "after";
  /** Whether a diff folds the stretches that did not change. */
  foldUnchanged: boolean;
}

/** The folds, as JSON can hold them. A `depth` of null folds nothing. */
export interface SavedFolds {
  depth: number | null;
  chosen: [scope: string, folded: boolean][];
  openedRows: Row[];
}

/** What the view itself keeps of the user's place: the folds and the camera. */
export interface Vantage {
  folds: SavedFolds;
  pose: { x: number; y: number; zoom: number };
}

/** The user's gestures. Calls of `GraphView.update` are not echoed. */
export interface GraphEvents {
  /** A click, shift-click or arrow key changed the selection, which the view already shows. */
  onSelect?(selection: Row[]): void;
  /** An alt-click or the `x` key changed the cuts, which the view already shows. */
  onCut?(cuts: Row[]): void;
  /** A frame's title or a folded box was clicked, which may be one `part` of its scope.
   * `outputs` are the rows used outside it. */
  onSelectGroup?(group: {
    path: string;
    part?: { index: number; count: number };
    rows: Row[];
    inputs: Row[];
    outputs: Row[];
  }): void;
  /** The view changed its own state, as when `reveal` has to leave a neighbourhood. */
  onState?(state: Readonly<GraphState>): void;
  /** The user is folding or unfolding something. */
  onFold?(): void;
  /** The camera has come to rest. */
  onVantage?(vantage: Vantage): void;
  /** A layout is on screen. */
  onPainted?(): void;
  onError?(error: Error): void;
}

/** Made by `createGraphView(host, events)`. It fills `host`, which needs a height. */
export interface GraphView {
  readonly state: Readonly<GraphState>;
  /**
   * Shows a graph, and resolves once it, or a later one, is painted. The first graph opens on its
   * inputs, as an outline if `folded`, or at `vantage`. A later one keeps the camera, folds,
   * selection and cuts; `previousRow` gives each new row's old row or -1, and without it rows are
   * paired by name.
   */
  setData(
    data: GraphData,
    options?: { previousRow?: Column<Row>; vantage?: Vantage; folded?: boolean },
  ): Promise<void>;
  /** Goes back to the folds and the camera of `vantage`. */
  restore(vantage: Vantage): Promise<void>;
  update(change: Partial<GraphState>): void;
  /** Unfolds whatever hides the row, and centres it at a readable zoom. */
  reveal(row: Row): Promise<void>;
  /** Fits the whole graph, or the given rows, in the view. */
  fit(rows?: readonly Row[]): void;
  zoomBy(factor: number): void;
  /** Folds the groups nested `depth` deep or more: 0 folds them all and Infinity none. */
  foldToDepth(depth: number): void;
  /** Paints the view, or the flag if nothing else is selected. Returns the scopes around that. */
  snapshot(context: CanvasRenderingContext2D, width: number, height: number, flag?: Flag): string[];
  focus(): void;
  dispose(): void;
}

/** The keys that the view handles while it has focus, for the host's help panel. */
export const GRAPH_KEYS: readonly (readonly [keys: string, action: string])[] = [
  ["↑ ↓", "Go to an operand or a user"],
  ["← →", "Go to another operand or user"],
  ["Shift + arrows", "Pan"],
  ["+ −", "Zoom"],
  ["0", "Fit the graph"],
  ["1", "Centre the selection"],
  ["Home End", "Go to the first input or last output"],
  ["[ ]", "Fold or unfold around the selection"],
  ["{ }", "Fold or unfold one level everywhere"],
  ["x", "Cut at the selection"],
  ["Esc", "Clear the selection"],
];
