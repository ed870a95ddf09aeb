/** What a snapshot adds to the canvas: the overlay's numbers, and a flag on one box. */
import { type Camera, READABLE_ZOOM } from "./camera";
import type { Look } from "./look";
import { Mark } from "./marks";
import { SANS } from "./measure";
import type { Flag } from "./types";

const TAG_HEIGHT = 15;

export function paintCallouts(
  context: CanvasRenderingContext2D,
  { picture, marks, state, palette }: Look,
  camera: Camera,
  flag?: Flag,
): void {
  const tag = (text: string, x: number, y: number, align: number, paper: string, ink: string) => {
    context.font = `600 10px ${SANS}`;
    const width = context.measureText(text).width + 10;
    context.beginPath();
    context.roundRect(x - align * width, y - TAG_HEIGHT / 2, width, TAG_HEIGHT, 5);
    context.fillStyle = paper;
    context.fill();
    context.stroke();
    context.fillStyle = ink;
    context.fillText(text, x - align * width + 5, y + 0.5);
  };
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
    tag(flag.text, left, (top + bottom) / 2, 1, palette.error, "#fff");
  }
  context.lineWidth = 1;
  for (const index of camera.zoom < READABLE_ZOOM ? [] : picture.nodes.within(camera.area)) {
    const node = picture.scene.nodes[index];
    const shown = node.kind === "expr" && marks.nodes[index] & Mark.shown;
    const overlay = shown ? state.overlay?.(node.row) : undefined;
    if (!overlay?.text) continue;
    const { right, top } = picture.rectOf(index);
    context.strokeStyle = overlay.color;
    tag(
      overlay.text,
      camera.screenX(right) + 8,
      camera.screenY(top) - 3,
      1,
      palette.paper,
      palette.ink,
    );
  }
}
