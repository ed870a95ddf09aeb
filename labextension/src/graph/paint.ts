/** The canvas: frames and wires at every zoom, and boxes too where they are too small to read. */
import { type Camera, clamp, READABLE_ZOOM } from "./camera";
import { captionOf, typesOf } from "./captions";
import { colourOf, DIFF_SIGNS, type Look, ringOf } from "./look";
import { diffStateOf, Mark } from "./marks";
import { BOX, FONTS, SANS } from "./measure";
import { paintWires } from "./paint-wires";
import { grow, overlap, type Rect } from "./spatial";
import { textOf, typeLabel } from "./type-label";

type Context = CanvasRenderingContext2D;

/** Below this zoom, boxes are plain patches of colour. */
const TITLE_ZOOM = 0.27;
/** The heights on screen from which a frame is drawn, and named. */
const FRAME_PIXELS = { drawn: 6, named: 36 };

export function paint(context: Context, look: Look, camera: Camera, withBoxes: boolean): void {
  const { picture, marks } = look;
  const frames: number[] = [];
  const boxes: number[] = [];
  for (const node of picture.nodes.within(camera.area)) {
    if (!(marks.nodes[node] & Mark.shown)) continue;
    if (picture.scene.nodes[node].kind !== "frame") boxes.push(node);
    else if (picture.layout.height[node] * camera.zoom >= FRAME_PIXELS.drawn) frames.push(node);
  }
  frames.sort((a, b) => a - b);
  paintFrames(context, look, camera, frames);
  paintWires(context, look, camera);
  if (!withBoxes) return;
  if (camera.zoom < TITLE_ZOOM) paintPatches(context, look, camera, boxes);
  else for (const node of boxes) paintBox(context, look, camera, node);
  paintRings(context, look, camera, boxes);
  paintFrameNames(context, look, camera, frames);
}

/** A node's rectangle on screen, cut a little outside the view. */
function onScreen({ picture }: Look, camera: Camera, node: number): Rect {
  const { left, top, right, bottom } = picture.rectOf(node);
  const toX = (x: number) => Math.round(clamp(camera.screenX(x), -600, camera.width + 600));
  const toY = (y: number) => Math.round(clamp(camera.screenY(y), -100, camera.height + 100));
  return { left: toX(left), top: toY(top), right: toX(right), bottom: toY(bottom) };
}

function outline(context: Context, { left, top, right, bottom }: Rect, radius: number): void {
  context.beginPath();
  context.roundRect(left + 0.5, top + 0.5, right - left - 1, bottom - top - 1, radius);
}

function paintFrames(context: Context, look: Look, camera: Camera, frames: number[]): void {
  const { palette, picture } = look;
  const fillOf = (node: number) =>
    picture.scene.nodes[node].depth % 2 ? palette["frame-inner"] : palette.frame;
  // Whatever lies under a frame that fills the view need not be painted.
  const backdrop = frames.findLastIndex((node) => {
    const { left, top, right, bottom } = grow(onScreen(look, camera, node), -10);
    return left < 0 && top < 0 && right > camera.width && bottom > camera.height;
  });
  context.fillStyle = backdrop < 0 ? palette.paper : fillOf(frames[backdrop]);
  context.fillRect(0, 0, camera.width + 1, camera.height + 1);
  context.lineWidth = 1;
  for (const index of frames.slice(backdrop + 1)) {
    const node = picture.scene.nodes[index];
    const isScope = "block" in node && node.block.scope?.kind === "scope";
    context.fillStyle = fillOf(index);
    context.strokeStyle = isScope ? palette["frame-line"] : palette.control;
    outline(context, onScreen(look, camera, index), 10 * camera.zoom);
    context.fill();
    context.stroke();
  }
}

function alphaOf({ marks, state }: Look, node: number): number {
  const unlit = state.selection.length > 0 && !(marks.nodes[node] & Mark.lit);
  return (marks.nodes[node] & Mark.vivid ? 1 : 0.35) * (unlit ? 0.6 : 1);
}

/** Passes on only the first of the nodes that fall in each small cell of the screen. */
function thinned({ picture: { layout } }: Look, { zoom }: Camera, nodes: number[], cell: number) {
  const scale = zoom / cell;
  const taken = new Set<number>();
  let line = Number.NaN;
  return nodes.filter((node) => {
    if (Math.floor(layout.y[node] * scale) !== line) taken.clear();
    line = Math.floor(layout.y[node] * scale);
    const column = Math.floor(layout.x[node] * scale);
    return !taken.has(column) && taken.add(column);
  });
}

function paintPatches(context: Context, look: Look, camera: Camera, boxes: number[]): void {
  const { x, y, width, height } = look.picture.layout;
  for (const node of thinned(look, camera, boxes, 1)) {
    context.fillStyle = colourOf(look, node);
    context.globalAlpha = alphaOf(look, node);
    context.fillRect(
      camera.screenX(x[node]),
      camera.screenY(y[node]),
      Math.max(width[node] * camera.zoom, 2),
      Math.max(height[node] * camera.zoom, 1),
    );
  }
  context.globalAlpha = 1;
}

function paintBox(context: Context, look: Look, camera: Camera, node: number): void {
  const { picture, palette, state, marks } = look;
  const { zoom } = camera;
  const rect = onScreen(look, camera, node);
  const middle = (rect.left + rect.right) / 2;
  const alpha = alphaOf(look, node);
  outline(context, rect, 6 * zoom);
  context.fillStyle = palette.paper;
  context.fill();
  context.fillStyle = context.strokeStyle = colourOf(look, node);
  context.globalAlpha = 0.25 * alpha;
  context.fill();
  context.globalAlpha = alpha;
  context.lineWidth = 1;
  context.stroke();

  const caption = captionOf(picture.scene, picture.scene.nodes[node], state.diffSide);
  const detailed = zoom >= READABLE_ZOOM;
  const sign = DIFF_SIGNS[diffStateOf(marks.nodes[node])];
  const title = [sign, detailed && caption.badge, caption.title, detailed && caption.note]
    .filter(Boolean)
    .join(" ");
  context.fillStyle = palette.ink;
  context.textAlign = "center";
  context.textBaseline = "middle";
  context.font = `600 ${detailed ? 12 * zoom : Math.min(10, Math.round(24 * zoom))}px ${SANS}`;
  const height = detailed ? BOX.head * zoom : rect.bottom - rect.top;
  context.fillText(title, middle, rect.top + height / 2 + 0.5, rect.right - rect.left - 4);
  if (detailed) {
    context.font = FONTS.code.replace("10px", `${10 * zoom}px`);
    context.fillStyle = palette.faint;
    caption.lines.forEach(({ text, type }, line) => {
      context.fillText(
        `${text} ${type}`,
        middle,
        rect.top + height + (line + 0.5) * BOX.line * zoom,
      );
    });
    const row = picture.labelledRow[node];
    const type = row < 0 ? "" : textOf(typeLabel(...typesOf(picture.scene, row, state.diffSide)));
    const { width } = context.measureText(type);
    const { depth } = picture.scene.nodes[node];
    context.globalAlpha = 1;
    context.fillStyle = palette[depth === 0 ? "paper" : depth % 2 ? "frame" : "frame-inner"];
    context.fillRect(middle - width / 2, rect.bottom + 6 * zoom, width, 12 * zoom);
    context.fillStyle = palette.faint;
    context.fillText(type, middle, rect.bottom + 12 * zoom);
  }
  context.globalAlpha = 1;
}

function paintRings(context: Context, look: Look, camera: Camera, boxes: number[]): void {
  const marked = boxes.filter((node) => ringOf(look.marks.nodes[node]));
  const selected = marked.filter((node) => look.marks.nodes[node] & Mark.selected);
  context.lineWidth = 2;
  for (const node of [marked, selected].flatMap((nodes) => thinned(look, camera, nodes, 3))) {
    context.strokeStyle = look.palette[ringOf(look.marks.nodes[node]) ?? "accent"];
    outline(context, grow(onScreen(look, camera, node), 3), 4);
    context.stroke();
  }
}

/** Names frames at a constant size, the outer ones first, wherever there is room. */
function paintFrameNames(context: Context, look: Look, camera: Camera, frames: number[]): void {
  const { picture, palette } = look;
  const taken: Rect[] = [];
  const isUntaken = (label: Rect) => !taken.some((other) => overlap(grow(other, -1), label));
  const isFree = (label: Rect) => {
    const [left, top] = camera.toGraph(label.left, label.top);
    const [right, bottom] = camera.toGraph(label.right, label.bottom);
    const covered = picture.nodes.within({ left, top, right, bottom });
    return isUntaken(label) && covered.every((node) => picture.scene.nodes[node].kind === "frame");
  };
  context.font = `600 11px ${SANS}`;
  context.textAlign = "left";
  context.textBaseline = "middle";
  for (const node of frames) {
    if (picture.layout.height[node] * camera.zoom < FRAME_PIXELS.named) continue;
    const frame = onScreen(look, camera, node);
    const { title } = captionOf(picture.scene, picture.scene.nodes[node], "merged");
    const width = context.measureText(title).width + 10;
    const at = (left: number, top: number) => ({
      left,
      top,
      right: left + width,
      bottom: top + 16,
    });
    const inside = at(
      Math.max(frame.left, Math.min(0, frame.right - width - 2)) + 1,
      frame.top + 1,
    );
    const isRoomy = frame.right - frame.left >= 4 * width;
    const places = [
      inside,
      at(frame.right - width - 1, inside.top),
      at(frame.left - width - 2, frame.top),
      at(frame.right + 2, frame.top),
    ];
    const label =
      places.slice(frame.right - frame.left > width ? 0 : 2).find(isFree) ??
      (isRoomy && isUntaken(inside) ? inside : null);
    if (frame.top < -16 || !label) continue;
    taken.push(label);
    context.fillStyle = palette.paper;
    context.globalAlpha = 0.8;
    outline(context, label, 4);
    context.fill();
    context.globalAlpha = 1;
    context.fillStyle = palette.faint;
    context.fillText(title, label.left + 5, label.top + 8.5);
  }
}
