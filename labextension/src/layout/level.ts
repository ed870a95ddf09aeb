/** The working graph of one frame's children, which the stages of the layout fill in. */
import { SPACING } from "./types";

/** A box, a nested frame, or the point where a value enters or leaves the frame. */
export class Vertex {
  readonly inputs: Tap[] = [];
  outputs: Net[] = [];
  /** The boxes tucked under this one: the edge into each, and how far below this one it is. */
  readonly stack: { tap: Tap; below: number }[] = [];
  width = 0;
  height = 0;
  labelWidth = 0;
  weight = 0;
  /** The weight of the heaviest path that ends here, and of the heaviest that starts here. */
  above = 0;
  below = 0;
  atTop = false;
  /** As in `Arrangement`: at first the former values, and at last the new ones. */
  chain = -1;
  place = -1;
  rank = 0;
  /** The centre. */
  x = 0;
  /** The top. */
  y = 0;
  /** The edges that run straight into and out of this vertex. */
  straightIn: Tap | null = null;
  straightOut: Tap | null = null;

  constructor(readonly role: "box" | "frame" | "entry" | "exit") {}

  get through(): number {
    return this.above + this.below - this.weight;
  }

  /** From the top to where the outputs leave. */
  get reach(): number {
    const last = this.stack.at(-1);
    return last ? last.below + last.tap.target.height : this.height;
  }

  /** The height that it needs, with the label under it. */
  get room(): number {
    const { labelWidth } = this.stack.at(-1)?.tap.target ?? this;
    return this.reach + (labelWidth > 0 ? SPACING.label : 0);
  }

  /** The width of the widest box or label in the stack. */
  get breadth(): number {
    const widthOf = ({ width, labelWidth }: Vertex) => Math.max(width, labelWidth);
    return this.stack.reduce((most, { tap }) => Math.max(most, widthOf(tap.target)), widthOf(this));
  }
}

/** One value, from its source to all of its users in the level. */
export class Net {
  readonly taps: Tap[] = [];
  /** Where it leaves the source, from the source's centre. */
  offset = 0;
  /** Where it runs when it cannot stay under its source. */
  lane: Lane | null = null;
  /** The tap, one level in or out, that this net continues. */
  feeder: Tap | null = null;

  constructor(public source: Vertex) {
    source.outputs.push(this);
  }
}

/** One use of a net. */
export class Tap {
  /** Where it enters the target, from the target's centre. */
  offset = 0;
  /** The edge of the input that ends here, or -1 at a frame's border. */
  edge = -1;
  /** For a nested frame, the vertex inside it that this tap leads to. */
  entry: Vertex | null = null;
  wire: Wire | null = null;

  constructor(
    readonly net: Net,
    readonly target: Vertex,
  ) {
    net.taps.push(this);
    target.inputs.push(this);
  }
}

/** A vertical run past the ranks `first` to `last`: one segment, however long. */
export interface Lane {
  first: number;
  last: number;
  x: number;
}

export interface Wire {
  x1: number;
  y1: number;
  bend: number;
  x2: number;
  y2: number;
  net: Net;
  previous: Wire | null;
  edge: number;
  index: number;
}

export const portX = (net: Net): number => net.source.x + net.offset;

/** The lane that a tap branches from, or null if it branches from under the source. */
export function laneOf({ net, target }: Tap): Lane | null {
  return net.lane && target.rank > net.lane.first ? net.lane : null;
}

export const trunkX = (tap: Tap): number => laneOf(tap)?.x ?? portX(tap.net);
