/** Moving about a tensor. Each function returns the slicing to ask Python for. */
import type { Mode, Slicing } from "./types";

export const MOST_TILES = 64;
/** Zooming stops at this many elements a side, where any number fits in its cell. */
const CLOSEST = 4;

export const ROLES: Record<Mode, string[]> = {
  line: ["along"],
  heatmap: ["rows", "columns"],
  tiles: ["tiles", "rows", "columns"],
  rgb: ["colour", "rows", "columns"],
};

const clamp = (value: number, least: number, most: number) =>
  Math.max(least, Math.min(most, value));

/** All of `axes`, at `start` on the other axes. */
export function whole(mode: Mode, axes: number[], start: number[], shape: number[]): Slicing {
  return {
    mode,
    axes,
    start: start.map((first, axis) => (axes.includes(axis) ? 0 : first)),
    counts: axes.map((axis, at) =>
      mode === "tiles" && at === 0 ? Math.min(shape[axis], MOST_TILES) : shape[axis],
    ),
  };
}

export function modesFor(shape: number[]): Mode[] {
  const long = shape.filter((size) => size > 1).length;
  const modes: Mode[] = long > 1 ? ["heatmap", "line"] : ["line"];
  if (long > 2) modes.push("tiles");
  if (long > 2 && shape.includes(3)) modes.push("rgb");
  return modes;
}

/** Switches mode, keeping the axes that are drawn where it can. */
export function withMode(slicing: Slicing, mode: Mode, shape: number[]): Slicing {
  const long = shape.flatMap((size, axis) => (size > 1 ? axis : []));
  const colour = mode === "rgb" ? [shape.lastIndexOf(3)] : [];
  const ranked = [...long.filter((axis) => !slicing.axes.includes(axis)), ...slicing.axes];
  const free = ranked.filter((axis) => !colour.includes(axis));
  const axes = [...colour, ...free.slice(colour.length - ROLES[mode].length)];
  return whole(mode, axes, slicing.start, shape);
}

/** Gives the role at `position` to `axis`. If that axis had another role, the two swap. */
export function withAxis(
  slicing: Slicing,
  position: number,
  axis: number,
  shape: number[],
): Slicing {
  const axes = slicing.axes.map((old, at) =>
    at === position ? axis : old === axis ? slicing.axes[position] : old,
  );
  return whole(slicing.mode, axes, slicing.start, shape);
}

export const withStart = (slicing: Slicing, axis: number, first: number): Slicing => ({
  ...slicing,
  start: slicing.start.with(axis, first),
});

/** Positions in `axes` of the rows and columns, or of a line's one axis. */
const spatial = ({ axes }: Slicing) => axes.map((_, at) => at).slice(-2);

export const isZoomed = (slicing: Slicing, shape: number[]): boolean =>
  spatial(slicing).some((at) => slicing.counts[at] < shape[slicing.axes[at]]);

export const canZoomIn = (slicing: Slicing): boolean =>
  spatial(slicing).some((at) => slicing.counts[at] > CLOSEST);

/** Zooms by `factor`, centred on the element at `centre`, or on the middle of what is visible. */
export function zoomed(
  slicing: Slicing,
  shape: number[],
  factor: number,
  centre?: number[],
): Slicing {
  const [start, counts] = [[...slicing.start], [...slicing.counts]];
  // One limit for both axes, so that a long thin tensor first narrows to a square.
  const limit = Math.max(...spatial(slicing).map((at) => counts[at])) / factor;
  for (const at of spatial(slicing)) {
    const axis = slicing.axes[at];
    const middle = centre ? centre[axis] + 0.5 : start[axis] + counts[at] / 2;
    counts[at] = Math.min(shape[axis], Math.max(CLOSEST, Math.round(limit)));
    start[axis] = clamp(Math.round(middle - counts[at] / 2), 0, shape[axis] - counts[at]);
  }
  return { ...slicing, start, counts };
}

/** Moves by fractions of what is visible, down and to the right. */
export function panned(slicing: Slicing, shape: number[], down: number, right: number): Slicing {
  const start = [...slicing.start];
  for (const at of spatial(slicing)) {
    const [axis, count] = [slicing.axes[at], slicing.counts[at]];
    const by = at === slicing.axes.length - 1 ? right : down;
    start[axis] = clamp(start[axis] + Math.round(by * count), 0, shape[axis] - count);
  }
  return { ...slicing, start };
}

/** The exact numbers around one element. */
export function closeUp(slicing: Slicing, shape: number[], index: number[]): Slicing {
  const mode = slicing.mode === "line" ? "line" : "heatmap";
  return zoomed(whole(mode, slicing.axes.slice(-2), index, shape), shape, Infinity, index);
}
