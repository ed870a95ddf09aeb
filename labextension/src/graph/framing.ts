/** Where the camera goes when a picture first appears, or replaces another. */
import type { Block } from "./blocks";
import { type Camera, clamp, type Pose } from "./camera";
import type { Picture } from "./picture";
import { overlap, type Rect, union } from "./spatial";
import type { Row } from "./types";

const SMALLEST_OPENING_ZOOM = 0.78;
const MINIMAP_ROOM = 70;
/** The screen pixels above the inputs, which clear the row of zoom buttons. */
const HEADROOM = 50;

const higher = (one: Rect, other: Rect) => (other.top < one.top ? other : one);

/** All of a small graph, or the inputs of a large one, at a readable zoom. */
export function openingPose(picture: Picture, camera: Camera): Pose {
  const whole = camera.fitting(picture.bounds);
  if (whole.zoom >= SMALLEST_OPENING_ZOOM) return whole;
  const { nodes, graph, nodeOfRow } = picture.scene;
  const boxes = picture.nodes.within(picture.bounds).filter((node) => nodes[node].kind !== "frame");
  const input = nodeOfRow.find(
    (node, row) => graph.data.kind[row] === "input" && nodes[node]?.depth === 0,
  );
  const first = picture.rectOf(input ?? boxes[0]);
  const screenful = { ...picture.bounds, top: first.top, bottom: first.top + camera.height };
  const top = boxes
    .map((node) => picture.rectOf(node))
    .filter((rect) => overlap(rect, screenful))
    .reduce(union);
  const wanted = { ...top, right: top.right + MINIMAP_ROOM, bottom: top.top };
  const fitting = camera.fitting(wanted);
  const zoom = clamp(fitting.zoom, SMALLEST_OPENING_ZOOM, 1);
  // If the top is too wide to show, the first input stays well clear of the edge.
  const reach = (fitting.zoom < 0.9 * zoom ? camera.width / 4 : camera.width / 2) / zoom;
  // An input may lie a screen away from all that computes, as an optimiser's step count does.
  const ops = boxes
    .filter((node) => nodes[node].depth > 0)
    .map((node) => picture.rectOf(node))
    .filter((rect) => overlap(rect, screenful));
  const isNear = (rect: Rect) => rect.left < first.right + reach && rect.right > first.left - reach;
  const anchor = ops.length && !ops.some(isNear) ? ops.reduce(higher) : first;
  const x = clamp(fitting.x, anchor.right - reach, anchor.left + reach);
  return { x, y: first.top + (camera.height / 2 - HEADROOM) / zoom, zoom };
}

/** The pose that keeps a block's corner where it was on the screen, as it folds or unfolds. */
export function poseKeepingBlock(block: Block, old: Picture, next: Picture, camera: Camera) {
  const find = (picture: Picture): Rect | undefined => {
    const box = picture.scene.nodeOfRow[block.rows[0]];
    return picture.rectOf(picture.blockAround(box, block)) ?? picture.rectOf(box);
  };
  const [before, after] = [find(old), find(next)];
  if (!before || !after) return null;
  const pose = shifted(camera, after.left - before.left, after.top - before.top);
  const corner = { ...before, right: before.left, bottom: before.top };
  return overlap(corner, camera.area) ? pose : camera.centring(after);
}

/** The pose that keeps a selected box, or else the one nearest the middle, where it was. */
export function poseKeepingPlace(
  old: Picture,
  next: Picture,
  camera: Camera,
  selection: readonly Row[],
  oldRowOf: (row: Row) => Row,
): Pose | null {
  const { area } = camera;
  const selected = new Set(selection);
  let best: Pose | null = null;
  let least = Infinity;
  for (const row of next.scene.graph.order) {
    const before = old.rectOfRow(oldRowOf(row));
    const after = next.rectOfRow(row);
    if (!before || !after || next.scene.graph.data.kind[row] === "constant") continue;
    const middle = (rect: Rect) => (rect.left + rect.right) / 2;
    const inView = overlap(before, area);
    const distance =
      inView && selected.has(row)
        ? -1
        : Math.hypot(middle(before) - camera.x, before.top - camera.y);
    if (distance >= least) continue;
    least = distance;
    best = inView
      ? shifted(camera, middle(after) - middle(before), after.top - before.top)
      : { x: middle(after), y: after.top, zoom: camera.zoom };
  }
  return best;
}

function shifted({ x, y, zoom }: Pose, right: number, down: number): Pose {
  return { x: x + right, y: y + down, zoom };
}

/** A slide takes in the whole graph if that can be done at this zoom. */
const SMALLEST_WHOLE = 0.8;
const SLIDE_MARGIN = 32;

/** What `slide` shows of the user's `view`: `subject` too, and as little blank as it can. */
export function slidePose(slide: Camera, view: Pose, subject?: Rect): Pose {
  const whole = slide.fitting(slide.bounds);
  if (whole.zoom >= Math.min(view.zoom, SMALLEST_WHOLE)) return whole;
  const { zoom } = view;
  const { x, y } = subject ? slide.fitting(subject) : view;
  const { left, top, right, bottom } = slide.bounds;
  const [across, down] = [slide.width, slide.height].map(
    (size) => (size / 2 - SLIDE_MARGIN) / zoom,
  );
  return {
    x: clamp(x, left + across, right - across),
    y: clamp(y, top + down, bottom - down),
    zoom,
  };
}
