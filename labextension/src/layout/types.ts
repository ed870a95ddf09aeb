/**
 * Nodes and edges to lay out. Nodes are listed parents first and in program order, which breaks
 * every tie. A node with children is a frame; the others are boxes.
 */
export interface LayoutInput {
  /** The enclosing frame, or -1. A frame's descendants follow it without a gap. */
  parent: Int32Array;
  /** A box's width, or that of a frame's title. */
  width: Float64Array;
  height: Float64Array;
  /** Room for a label centred under the box, or 0. */
  labelWidth: Float64Array;
  /** The path with the greatest total weight is drawn straight. */
  weight: Float64Array;
  /** 1 for a box without operands that belongs in the top row of its frame. */
  atTop: Uint8Array;
  /** Each edge joins a box to a later box. */
  source: Int32Array;
  target: Int32Array;
  /** Edges with the same source and value share a lane. */
  value: Int32Array;
  /** How an earlier layout arranged these nodes. They keep to that, so that they do not jump. */
  former?: Arrangement;
}

/** The choices that a layout made for each node, within its frame; -1 for a new node. */
export interface Arrangement {
  /** Which straight chain it is on. Chain 0 is the spine. */
  chain: Int32Array;
  /** That chain's place from left to right. */
  place: Int32Array;
}

/**
 * The pieces that edges are drawn with. Each runs from (x1, y1) down to `bend`, across to x2 and
 * down to y2. The wires of one value form a tree.
 */
export interface Wires {
  x1: Float64Array;
  y1: Float64Array;
  bend: Float64Array;
  x2: Float64Array;
  y2: Float64Array;
  /** The wire that ends where this one starts, or -1 at the source box. */
  previous: Int32Array;
  /** The edge whose target this wire reaches, or -1. */
  edge: Int32Array;
}

/** Each node's top left corner and size, the wires, and the size of the whole. */
export interface Layout {
  x: Float64Array;
  y: Float64Array;
  width: Float64Array;
  height: Float64Array;
  wires: Wires;
  arrangement: Arrangement;
  totalWidth: number;
  totalHeight: number;
}

/** Distances, in pixels at zoom 1. */
export const SPACING = {
  /** Half the room between two boxes side by side. */
  boxMargin: 10,
  laneMargin: 7,
  label: 19,
  /** Between a row of boxes and the first horizontal run under it. */
  aboveTracks: 8,
  track: 7,
  belowTracks: 9,
  port: 18,
  frameTitle: 22,
  framePadding: 6,
} as const;
