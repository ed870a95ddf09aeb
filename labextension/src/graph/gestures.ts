import type { Camera } from "./camera";

/** A press that moves less than this, in pixels, is a click. */
const DRAG_THRESHOLD = 4;
const PIXELS_PER_WHEEL_UNIT = [1, 16, 400];

type Point = [x: number, y: number];

export interface Click {
  event: MouseEvent;
  screenX: number;
  screenY: number;
  /** False for the click that gave the graph the focus. */
  hadFocus: boolean;
}

/** Pans and zooms by drag, pinch and wheel, and reports the clicks that are not drags. */
export function watchGestures(
  root: HTMLElement,
  camera: Camera,
  onClick: (click: Click) => void,
): void {
  const pointers = new Map<number, Point>();
  let dragged = false;
  let hadFocus = false;
  const pointOf = ({ clientX, clientY }: MouseEvent): Point => {
    const { left, top } = root.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  const onMinimap = ({ target }: Event) => (target as Element).closest(".irviz-graph-minimap");

  root.addEventListener("mousedown", (event) => {
    // A notebook would take a shift-click as a selection of cells, and take the focus.
    event.stopPropagation();
    event.preventDefault();
    hadFocus = root.matches(":focus-within");
    root.focus({ preventScroll: true });
  });
  root.addEventListener("pointerdown", (event) => {
    if (event.button > 1 || onMinimap(event)) return;
    if (event.isPrimary) pointers.clear();
    dragged = pointers.size > 0;
    pointers.set(event.pointerId, pointOf(event));
  });
  root.addEventListener("pointermove", (event) => {
    const from = pointers.get(event.pointerId);
    if (!from || event.buttons === 0) return;
    const to = pointOf(event);
    if (!dragged && distance(from, to) < DRAG_THRESHOLD) return;
    dragged = true;
    root.setPointerCapture(event.pointerId);
    root.dataset.dragging = "";
    pointers.set(event.pointerId, to);
    camera.panBy((from[0] - to[0]) / pointers.size, (from[1] - to[1]) / pointers.size);
    const other = [...pointers.values()].find((point) => point !== to);
    if (other) {
      const factor = Math.max(distance(to, other), 1) / Math.max(distance(from, other), 1);
      camera.zoomBy(factor, (to[0] + other[0]) / 2, (to[1] + other[1]) / 2);
    }
  });
  for (const type of ["pointerup", "pointercancel"] as const) {
    root.addEventListener(type, (event) => {
      pointers.delete(event.pointerId);
      delete root.dataset.dragging;
    });
  }
  root.addEventListener("click", (event) => {
    const [screenX, screenY] = pointOf(event);
    if (!dragged && !onMinimap(event)) onClick({ event, screenX, screenY, hadFocus });
  });
  root.addEventListener(
    "wheel",
    (event) => {
      // A trackpad's pinch arrives as a wheel with the control key.
      const zooms = event.ctrlKey || event.metaKey;
      if (!zooms && !root.matches(":focus-within")) return;
      event.preventDefault();
      const unit = PIXELS_PER_WHEEL_UNIT[event.deltaMode];
      const [across, down] = [event.deltaX * unit, event.deltaY * unit];
      if (zooms) {
        camera.zoomBy(
          Math.exp((-Math.sign(down) * Math.min(Math.abs(down), 25)) / 100),
          ...pointOf(event),
        );
      } else if (event.shiftKey) camera.panBy(across + down, 0);
      else camera.panBy(across, down);
    },
    { passive: false },
  );
}

const distance = (a: Point, b: Point) => Math.hypot(a[0] - b[0], a[1] - b[1]);
