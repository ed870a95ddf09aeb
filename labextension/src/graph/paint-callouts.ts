/** What a snapshot adds to the canvas: the overlay's numbers, and a flag on one box. */
import { type Camera, READABLE_ZOOM } from "./camera";
import type { Look } from "./look";
import { Mark } from "./marks";
import { SANS } from "./measure";
import type { Flag } from "./types";

const TAG_HEIGHT = 14;
const WIRE_ROOM = 22;

export function paintCallouts(
  context: CanvasRenderingContext2D,
  { picture, marks, state, palette }: Look,
  camera: Camera,
  flag?: Flag,
): void {
  const widthOf = (text: string) => context.measureText(text).width + 10;
  const tag = (text: string, left: number, y: number, paper: string, ink: string) => {
    context.beginPath();
    context.roundRect(left, y - TAG_HEIGHT / 2, widthOf(text), TAG_HEIGHT, 5);
    context.fillStyle = paper;
    context.fill();
    context.stroke();
    context.fillStyle = ink;
    context.fillText(text, left + 5, y + 0.5);
  };
  const isFree = (x: number, y: number, width: number) => {
    const [left, top] = camera.toGraph(x, y - TAG_HEIGHT / 2);
    const [right, bottom] = camera.toGraph(x + width, y + TAG_HEIGHT / 2);
    const covered = picture.nodes.within({ left, top, right, bottom });
    return covered.every((node) => picture.scene.nodes[node].kind === "frame");
  };
  context.font = `600 10px ${SANS}`;
  context.textAlign = "left";
  context.textBaseline = "middle";

  const rect = flag && picture.rectOfRow(flag.row);
  if (rect) {
    const [left, top] = [camera.screenX(rect.left) - 4, camera.screenY(rect.top) - 4];
    const [right, bottom] = [camera.screenX(rect.right) + 4, camera.screenY(rect.bottom) + 4];
    context.strokeStyle = palette.error;
    context.lineWidth = 2;
    context.beginPath();
    context.roundRect(left, top, right - left, bottom - top, 8);
    context.stroke();
    const [width, middle] = [widthOf(flag.text), (top + bottom) / 2];
    const beside = [left - width, right].find((x) => isFree(x, middle, width));
    // Above the box, it keeps clear of the wires, which enter at the middle.
    const above = Math.min(left, (left + right) / 2 - WIRE_ROOM - width);
    const y = beside === undefined ? top - TAG_HEIGHT / 2 : middle;
    tag(flag.text, beside ?? above, y, palette.error, "#fff");
  }
  context.lineWidth = 1;
  for (const index of camera.zoom < READABLE_ZOOM ? [] : picture.nodes.within(camera.area)) {
    const node = picture.scene.nodes[index];
    const shown = node.kind === "expr" && marks.nodes[index] & Mark.shown;
    const overlay = shown ? state.overlay?.(node.row) : undefined;
    if (!overlay?.text) continue;
    const { left, right, top } = picture.rectOf(index);
    const x = Math.max(
      camera.screenX((left + right) / 2 + WIRE_ROOM),
      camera.screenX(right) + 8 - widthOf(overlay.text),
    );
    context.strokeStyle = overlay.color;
    tag(overlay.text, x, camera.screenY(top) - 5, palette.paper, palette.ink);
  }
}
