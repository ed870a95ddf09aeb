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
  spread(
    box.inputs.toSorted((a, b) => trunkX(a) - trunkX(b)),
    box.straightIn,
    box.width,
  );
}

function spread<Port extends { offset: number }>(
  ports: readonly Port[],
  straight: Port | null | undefined,
  width: number,
): void {
  const middle = straight ? ports.indexOf(straight) : (ports.length - 1) / 2;
  const room = Math.max(width / 2 - SPACING.laneMargin, width / 4);
  const pitch = Math.min(SPACING.port, room / Math.max(middle, ports.length - 1 - middle));
  ports.forEach((port, index) => {
    port.offset = (index - middle) * pitch;
  });
}
