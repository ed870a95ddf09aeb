import { type Camera, clamp } from "./camera";
import type { Look } from "./look";
import { Mark } from "./marks";
import type { ColourName } from "./palette";
import { grow } from "./spatial";

interface Pen {
  colour: ColourName;
  width: number;
  alpha?: number;
  dashed?: boolean;
}

/** In the order that they are drawn in. */
const PENS = {
  dimmed: { colour: "wire", width: 1, alpha: 0.4 },
  plain: { colour: "wire", width: 1 },
  removed: { colour: "removed", width: 1, dashed: true },
  added: { colour: "added", width: 1.6 },
  litDimmed: { colour: "accent", width: 1, alpha: 0.5 },
  lit: { colour: "accent", width: 1.6 },
  selected: { colour: "ink", width: 1.6 },
} satisfies Record<string, Pen>;

const CORNER = 8;
const ARROW = { length: 6, halfWidth: 3.4, fromZoom: 0.3 };
/** Wires are cut this far outside the view: the rasteriser is slow on very long dashed lines. */
const OVERSHOOT = 40;

function penFor(marks: number): Pen {
  const oneSided = marks & (Mark.added | Mark.removed | Mark.same);
  if (oneSided === Mark.removed) return PENS.removed;
  if (oneSided === Mark.added) return PENS.added;
  if (marks & Mark.lit) return marks & Mark.vivid ? PENS.lit : PENS.litDimmed;
  if (marks & Mark.selected) return PENS.selected;
  return marks & Mark.vivid ? PENS.plain : PENS.dimmed;
}

export function paintWires(context: CanvasRenderingContext2D, look: Look, camera: Camera): void {
  const { picture, marks, palette } = look;
  const { wires } = picture.layout;
  const { zoom } = camera;
  const batches = new Map<Pen, number[]>(Object.values(PENS).map((pen) => [pen, []]));
  for (const wire of picture.wires.within(grow(camera.area, CORNER), 1 / zoom)) {
    if (marks.wires[wire] & Mark.shown) batches.get(penFor(marks.wires[wire]))?.push(wire);
  }
  // On the middle of a device pixel, thin lines are sharp.
  const snap = (value: number, most: number) =>
    (Math.floor(clamp(value, -OVERSHOOT, most + OVERSHOOT) * devicePixelRatio) + 0.5) /
    devicePixelRatio;
  const toX = (x: number) => snap(camera.screenX(x), camera.width);
  const toY = (y: number) => snap(camera.screenY(y), camera.height);

  for (const [pen, batch] of batches) {
    if (batch.length === 0) continue;
    context.strokeStyle = context.fillStyle = palette[pen.colour];
    context.globalAlpha = (pen.alpha ?? 1) * clamp(0.5 + zoom, 0, 1);
    context.lineWidth = zoom < 0.5 ? 1 : pen.width * Math.max(1, zoom);
    context.setLineDash(pen.dashed && zoom > ARROW.fromZoom ? [4, 3] : []);
    const arrows: [x: number, y: number, direction: number][] = [];
    context.beginPath();
    for (const wire of batch) {
      const [x1, y1] = [toX(wires.x1[wire]), toY(wires.y1[wire])];
      const [x2, y2] = [toX(wires.x2[wire]), toY(wires.y2[wire])];
      const { source, target } = picture.scene.edges[picture.edgeOfWire[wire]];
      if (source < target && wires.edge[wire] >= 0) arrows.push([x2, y2, 1]);
      if (source > target && wires.previous[wire] < 0) arrows.push([x1, y1, -1]);
      context.moveTo(x1, y1);
      if (x1 !== x2) turn(context, x1, toY(wires.bend[wire]), x2, CORNER * zoom);
      context.lineTo(x2, y2);
    }
    context.stroke();
    if (zoom < ARROW.fromZoom) continue;
    for (const [x, y, direction] of arrows) {
      context.beginPath();
      context.moveTo(x, y);
      context.lineTo(x - ARROW.halfWidth * zoom, y - direction * ARROW.length * zoom);
      context.lineTo(x + ARROW.halfWidth * zoom, y - direction * ARROW.length * zoom);
      context.fill();
    }
  }
  context.globalAlpha = 1;
  context.setLineDash([]);
}

function turn(
  context: CanvasRenderingContext2D,
  x1: number,
  y: number,
  x2: number,
  corner: number,
) {
  const radius = Math.min(corner, Math.abs(x2 - x1) / 2);
  const across = Math.sign(x2 - x1) * radius;
  context.lineTo(x1, y - radius);
  context.quadraticCurveTo(x1, y, x1 + across, y);
  context.lineTo(x2 - across, y);
  context.quadraticCurveTo(x2, y, x2, y + radius);
}
