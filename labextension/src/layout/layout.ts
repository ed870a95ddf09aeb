/**
 * A layered layout in O((nodes + edges) log nodes) for each depth of nesting.
 *
 * Each frame is laid out alone, innermost first, and is then one large box in its parent. Within a
 * frame: give each vertex a rank; split the graph into straight chains; make each chain and each
 * long edge a rigid column; order the columns; pack them against the heaviest; route the wires.
 */
import { findChains } from "./chains";
import { buildColumns, type Column } from "./columns";
import type { Tap, Vertex, Wire } from "./level";
import { type Level, splitIntoLevels } from "./nest";
import { orderColumns } from "./order";
import { placeColumns } from "./place";
import { spreadOutputs } from "./ports";
import { assignRanks } from "./ranks";
import { route } from "./route";
import { tuckBesideFrames } from "./tuck";
import { type Layout, type LayoutInput, SPACING, type Wires } from "./types";

/** A level once laid out, in its own coordinates. */
interface Drawing {
  left: number;
  width: number;
  height: number;
  weight: number;
  wires: Wire[];
}

export function layOut(input: LayoutInput): Layout {
  const { vertices, levels } = splitIntoLevels(input);
  const drawings = new Map<number, Drawing>();
  for (const [frame, level] of [...levels].reverse()) {
    const drawing = layOutLevel(level, frame < 0 ? null : input.width[frame]);
    drawings.set(frame, drawing);
    if (frame >= 0) wrap(vertices[frame], drawing);
  }

  const [x, y, width, height] = [0, 1, 2, 3].map(() => new Float64Array(vertices.length));
  const originX = (frame: number) => (x[frame] ?? 0) - (drawings.get(frame)?.left ?? 0);
  const originY = (frame: number) => y[frame] ?? 0;
  vertices.forEach((vertex, node) => {
    x[node] = originX(input.parent[node]) + vertex.x - vertex.width / 2;
    y[node] = originY(input.parent[node]) + vertex.y;
    width[node] = vertex.width;
    height[node] = vertex.height;
  });
  const wires: Wire[] = [];
  for (const [frame, drawing] of drawings) {
    const [dx, dy] = [originX(frame), originY(frame)];
    for (const wire of drawing.wires) {
      wire.x1 += dx;
      wire.x2 += dx;
      wire.y1 += dy;
      wire.bend += dy;
      wire.y2 += dy;
      wire.index = wires.push(wire) - 1;
    }
  }
  const whole = drawings.get(-1);
  const [totalWidth, totalHeight] = [whole?.width ?? 0, whole?.height ?? 0];
  const arrangement = {
    chain: new Int32Array(vertices.map(({ chain }) => chain)),
    place: new Int32Array(vertices.map(({ place }) => place)),
  };
  return { x, y, width, height, wires: toColumns(wires), arrangement, totalWidth, totalHeight };
}

function layOutLevel({ entries, children, exits }: Level, titleWidth: number | null): Drawing {
  const all = [...entries, ...children, ...exits];

  const ranks = assignRanks(all) + 1;
  const vertices = tuckBesideFrames(all, ranks);
  const chains = findChains(vertices);
  const weight = vertices.reduce((most, vertex) => Math.max(most, vertex.through), -Infinity);
  for (const vertex of vertices) if (vertex.role === "box") spreadOutputs(vertex);
  const columns = buildColumns(chains);
  const ordered = orderColumns(columns, ranks);
  let [left, right] = placeColumns(ordered, columns[0], ranks);
  record(columns, "chain");
  record(ordered, "place");
  const { wires, height } = route(vertices, ranks, titleWidth === null ? 0 : SPACING.frameTitle);
  if (titleWidth !== null) {
    // The title sits at the top left, clear of the first wire that comes in.
    right += SPACING.framePadding;
    const titleEnd = entries.reduce((x, entry) => Math.min(x, entry.x), right);
    left = Math.min(left - SPACING.framePadding, titleEnd - titleWidth);
  }
  return { left, width: right - left, height, weight, wires };
}

function record(columns: readonly Column[], field: "chain" | "place"): void {
  columns.forEach(({ vertices }, index) => {
    for (const vertex of vertices) {
      vertex[field] = index;
      for (const { tap } of vertex.stack) tap.target[field] = index;
    }
  });
}

/** Gives a frame's vertex the size of its contents, and their ports. */
function wrap(frame: Vertex, { left, width, height, weight }: Drawing): void {
  const centre = left + width / 2;
  Object.assign(frame, { width, height, weight, labelWidth: 0 });
  for (const tap of frame.inputs) tap.offset = (tap.entry as Vertex).x - centre;
  for (const net of frame.outputs) net.offset = (net.feeder as Tap).target.x - centre;
}

function toColumns(wires: readonly Wire[]): Wires {
  const floats = (key: "x1" | "y1" | "bend" | "x2" | "y2") =>
    new Float64Array(wires.map((wire) => wire[key]));
  return {
    x1: floats("x1"),
    y1: floats("y1"),
    bend: floats("bend"),
    x2: floats("x2"),
    y2: floats("y2"),
    previous: new Int32Array(wires.map((w) => (w.previous ?? w.net.feeder?.wire)?.index ?? -1)),
    edge: new Int32Array(wires.map((wire) => wire.edge)),
  };
}
