/** Where the camera goes when a picture first appears, or replaces another. */
import type { Block } from "./blocks";
import { type Camera, clamp, type Pose } from "./camera";
import type { Picture } from "./picture";
import { rowsOf } from "./scene";
import { overlap, type Rect, union } from "./spatial";
import type { Row } from "./types";

const SMALLEST_OPENING_ZOOM = 0.8;

/** All of a small graph, or the inputs of a large one, at a readable zoom. */
export function openingPose(picture: Picture, camera: Camera): Pose {
  const whole = camera.fitting(picture.bounds);
  if (whole.zoom >= SMALLEST_OPENING_ZOOM) return whole;
  const { nodes, graph } = picture.scene;
  const boxes = picture.nodes.within(picture.bounds).filter((node) => nodes[node].kind !== "frame");
  const isInput = (node: number) => graph.data.kind[rowsOf(nodes[node])[0]] === "input";
  const first = picture.rectOf(boxes.find(isInput) ?? boxes[0]);
  const screenful = { ...picture.bounds, top: first.top, bottom: first.top + camera.height };
  const top = boxes
    .map((node) => picture.rectOf(node))
    .filter((rect) => overlap(rect, screenful))
    .reduce(union);
  const zoom = clamp(camera.fitting({ ...top, bottom: top.top }).zoom, SMALLEST_OPENING_ZOOM, 1);
  const reach = (camera.width / 2 - 24) / zoom;
  const x = clamp((top.left + top.right) / 2, first.right - reach, first.left + reach);
  return { x, y: first.top + (camera.height / 2 - 32) / zoom, zoom };
}

/** The pose that keeps a block's corner where it was on the screen, as it folds or unfolds. */
export function poseKeepingBlock(block: Block, old: Picture, next: Picture, camera: Camera) {
  const find = ({ scene, nodes }: Picture): Rect | undefined => {
    const box = scene.nodeOfRow[block.rows[0]];
    for (let index = box; index >= 0; index = scene.nodes[index].parent) {
      const node = scene.nodes[index];
      if ("block" in node && node.block.scope?.key === block.scope?.key) return nodes.rects[index];
    }
    return nodes.rects[box];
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
