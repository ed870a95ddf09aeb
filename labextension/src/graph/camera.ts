import { grow, type Rect } from "./spatial";

/** From this zoom up, boxes are elements with all of their text. */
export const READABLE_ZOOM = 0.55;
const GREATEST_ZOOM = 3;
/** The least of the graph that stays in view, and the room left around a fit, on screen. */
const MARGIN = 32;
const GLIDE_MS = 220;

/** The point of the graph at the middle of the view, and the scale. */
export interface Pose {
  x: number;
  y: number;
  zoom: number;
}

/** Maps the graph to the screen. */
export class Camera implements Pose {
  x = 0;
  y = 0;
  zoom = 1;
  width = 0;
  height = 0;
  bounds: Rect = { left: 0, top: 0, right: 0, bottom: 0 };
  #glide: { from: Pose; to: Pose; start: number } | null = null;

  constructor(readonly onMove: () => void) {}

  get area(): Rect {
    const [left, top] = this.toGraph(0, 0);
    const [right, bottom] = this.toGraph(this.width, this.height);
    return { left, top, right, bottom };
  }

  screenX(x: number): number {
    return (x - this.x) * this.zoom + this.width / 2;
  }

  screenY(y: number): number {
    return (y - this.y) * this.zoom + this.height / 2;
  }

  toGraph(screenX: number, screenY: number): [number, number] {
    return [
      this.x + (screenX - this.width / 2) / this.zoom,
      this.y + (screenY - this.height / 2) / this.zoom,
    ];
  }

  /** Keeps the top edge and the horizontal middle where they are. */
  resize(width: number, height: number): void {
    this.y += (height - this.height) / 2 / this.zoom;
    this.width = width;
    this.height = height;
  }

  jumpTo(pose: Pose): void {
    this.#glide = null;
    this.#set(pose);
  }

  /** Moves smoothly if the way is short enough for the eye to follow. */
  glideTo(to: Pose): void {
    const distance = Math.hypot(to.x - this.x, to.y - this.y) * Math.min(this.zoom, to.zoom);
    if (distance > 2 * this.height || matchMedia("(prefers-reduced-motion)").matches) {
      this.jumpTo(to);
    } else {
      this.#glide = {
        from: { x: this.x, y: this.y, zoom: this.zoom },
        to,
        start: performance.now(),
      };
      this.onMove();
    }
  }

  /** Takes a glide's next step, and says whether there are more. */
  advance(): boolean {
    if (!this.#glide) return false;
    const { from, to, start } = this.#glide;
    const progress = 1 - (1 - Math.min(1, (performance.now() - start) / GLIDE_MS)) ** 3;
    const between = (a: number, b: number) => a + (b - a) * progress;
    if (progress === 1) this.jumpTo(to);
    else {
      const zoom = 1 / between(1 / from.zoom, 1 / to.zoom);
      this.#set({ x: between(from.x, to.x), y: between(from.y, to.y), zoom });
    }
    return progress < 1;
  }

  panBy(screenX: number, screenY: number): void {
    const { x, y, zoom } = this;
    this.jumpTo({ x: x + screenX / zoom, y: y + screenY / zoom, zoom });
  }

  /** Zooms about a point on the screen. */
  zoomBy(factor: number, screenX = this.width / 2, screenY = this.height / 2): void {
    const least = Math.min(this.fitting(this.bounds).zoom, READABLE_ZOOM / 2, this.zoom);
    const zoom = clamp(this.zoom * factor, least, GREATEST_ZOOM);
    const [x, y] = this.toGraph(screenX, screenY);
    const kept = this.zoom / zoom;
    let middle = y + (this.y - y) * kept;
    if (factor < 1) {
      // Zooming out shows more of the graph, not more of the blank above or below it.
      const { top, bottom } = this.bounds;
      const reach = (blank: number) => (this.height / 2 - Math.max(blank, MARGIN)) / zoom;
      const [above, below] = [this.screenY(top), this.height - this.screenY(bottom)];
      middle = clamp(middle, top + reach(above), bottom - reach(below));
    }
    this.jumpTo({ x: x + (this.x - x) * kept, y: middle, zoom });
  }

  fitting({ left, top, right, bottom }: Rect): Pose {
    const room = (screen: number) => Math.max(screen - 2 * MARGIN, screen / 2, 1);
    const zoom = Math.min(1, room(this.width) / (right - left), room(this.height) / (bottom - top));
    return { x: (left + right) / 2, y: (top + bottom) / 2, zoom };
  }

  centring(rect: Rect): Pose {
    return { ...this.fitting(rect), zoom: this.zoom < READABLE_ZOOM ? 1 : this.zoom };
  }

  /** The least move that brings a rectangle well into view. */
  including(rect: Rect): Pose {
    const { left, top, right, bottom } = grow(rect, (2 * MARGIN) / this.zoom);
    const [halfWidth, halfHeight] = [this.width / 2 / this.zoom, this.height / 2 / this.zoom];
    return {
      x: clamp(this.x, right - halfWidth, left + halfWidth),
      y: clamp(this.y, bottom - halfHeight, top + halfHeight),
      zoom: this.zoom,
    };
  }

  #set({ x, y, zoom }: Pose): void {
    const reach = (screen: number) => Math.max(0, screen / 2 - MARGIN) / zoom;
    const { left, top, right, bottom } = this.bounds;
    this.x = clamp(x, left - reach(this.width), right + reach(this.width));
    this.y = clamp(y, top - reach(this.height), bottom + reach(this.height));
    this.zoom = zoom;
    this.onMove();
  }
}

/** Where the range is empty, its middle. */
export function clamp(value: number, least: number, most: number): number {
  return least > most ? (least + most) / 2 : Math.min(Math.max(value, least), most);
}
