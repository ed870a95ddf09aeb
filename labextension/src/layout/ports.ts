import { trunkX, type Vertex } from "./level";
import { SPACING } from "./types";

/** Spreads a box's outputs along its bottom, the straight one in the middle. */
export function spreadOutputs(box: Vertex): void {
  const { width } = box.stack.at(-1)?.tap.target ?? box;
  spread(box.outputs, box.straightOut?.net, width);
}

/** Spreads a box's inputs along its top, in the order that they arrive in. */
export function spreadInputs(box: Vertex): void {
  if (box.inputs.length < 2) return;
  const pitch = spread(
    box.inputs.toSorted((a, b) => trunkX(a) - trunkX(b)),
    box.straightIn,
    box.width,
  );
  // A port gives way a little, rather than put a kink in its edge.
  for (const tap of box.inputs) {
    const offset = trunkX(tap) - box.x;
    const slack = Math.min(pitch / 3, box.width / 2 - Math.abs(tap.offset));
    if (Math.abs(offset - tap.offset) < slack) tap.offset = offset;
  }
}

/** Returns the distance between the ports. */
function spread<Port extends { offset: number }>(
  ports: readonly Port[],
  straight: Port | null | undefined,
  width: number,
): number {
  const middle = straight ? ports.indexOf(straight) : (ports.length - 1) / 2;
  const room = Math.max(width / 2 - SPACING.laneMargin, width / 4);
  const pitch = Math.min(SPACING.port, room / Math.max(middle, ports.length - 1 - middle));
  ports.forEach((port, index) => {
    port.offset = (index - middle) * pitch;
  });
  return pitch;
}
