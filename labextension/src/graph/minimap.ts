import { type Camera, clamp, READABLE_ZOOM } from "./camera";
import { add, contextOf } from "./dom";
import { colourOf, type Look, ringOf } from "./look";
import { Mark } from "./marks";

const SIZE = { narrowest: 48, widest: 100, shortest: 48, tallest: 260 };
/** The map's padding and its distance from the corner. */
const RIM = 24;
/** How far a type may stick out beside its box. */
const LABEL_REACH = 60;

/** The whole graph in a corner. Models are mostly tall, so its two axes have their own scales. */
export class Minimap {
  readonly #root: HTMLElement;
  readonly #canvas: HTMLCanvasElement;
  readonly #window: HTMLElement;
  #painted: { look: Look; width: number; height: number } | null = null;

  constructor(parent: HTMLElement, camera: Camera) {
    this.#root = add(parent, "div", "minimap");
    this.#root.hidden = true;
    const map = add(this.#root, "div", "map");
    this.#canvas = add(map, "canvas", "map-canvas");
    this.#window = add(map, "div", "window");
    const goTo = ({ clientX, clientY }: PointerEvent) => {
      const { left, top, width, height } = map.getBoundingClientRect();
      camera.jumpTo({
        x: clamp((clientX - left) / width, 0, 1) * camera.bounds.right,
        y: clamp((clientY - top) / height, 0, 1) * camera.bounds.bottom,
        zoom: camera.zoom,
      });
    };
    this.#root.onpointerdown = (event) => {
      this.#root.setPointerCapture(event.pointerId);
      goTo(event);
    };
    this.#root.onpointermove = (event) => {
      if (this.#root.hasPointerCapture(event.pointerId)) goTo(event);
    };
  }

  draw(look: Look, camera: Camera): void {
    const { right, bottom } = look.picture.bounds;
    const { area } = camera;
    const allInView =
      area.left <= 0 && area.top <= 0 && area.right >= right && area.bottom >= bottom;
    this.#root.hidden = allInView || bottom === 0 || camera.width < 280 || camera.height < 160;
    if (this.#root.hidden) return;

    const tallest = Math.min(SIZE.tallest, camera.height / 2);
    const scale = Math.min(SIZE.widest / right, tallest / bottom);
    const width = Math.round(Math.max(right * scale, SIZE.narrowest));
    const height = Math.round(Math.max(bottom * scale, SIZE.shortest));
    const painted = this.#painted;
    if (painted?.look !== look || painted.width !== width || painted.height !== height) {
      this.#paint(look, width, height);
    }
    const [left, top] = camera.toGraph(
      camera.width - width - RIM - LABEL_REACH * camera.zoom,
      camera.height - height - RIM,
    );
    const isInTheWay =
      camera.zoom >= READABLE_ZOOM &&
      look.picture.nodes
        .within({ ...area, left, top })
        .some((node) => look.picture.scene.nodes[node].kind !== "frame");
    this.#root.toggleAttribute("data-aside", isInTheWay);
    const span = (from: number, to: number, whole: number, size: number) => {
      const start = clamp((from / whole) * size, 0, size - 4);
      return [`${start}px`, `${clamp((to / whole) * size, start + 4, size) - start}px`];
    };
    const { style } = this.#window;
    [style.left, style.width] = span(area.left, area.right, right, width);
    [style.top, style.height] = span(area.top, area.bottom, bottom, height);
  }

  #paint(look: Look, width: number, height: number): void {
    this.#painted = { look, width, height };
    const { picture, marks, palette } = look;
    const { layout, scene } = picture;
    this.#canvas.style.width = `${width}px`;
    this.#canvas.style.height = `${height}px`;
    const context = contextOf(this.#canvas, width, height);
    context.fillStyle = palette.paper;
    context.fillRect(0, 0, width + 1, height + 1);
    const [across, down] = [width / layout.totalWidth, height / layout.totalHeight];
    const patches = (least: number, colour: (node: number) => string | null) => {
      const taken = new Uint8Array(width * height);
      scene.nodes.forEach(({ kind }, node) => {
        if (kind === "frame" || !(marks.nodes[node] & Mark.shown)) return;
        const [x, y] = [Math.floor(layout.x[node] * across), Math.floor(layout.y[node] * down)];
        const fill = !taken[y * width + x] && colour(node);
        if (!fill) return;
        taken[y * width + x] = 1;
        context.fillStyle = fill;
        const wide = Math.max(layout.width[node] * across, least);
        context.fillRect(x, y, wide, Math.max(layout.height[node] * down, least));
      });
    };
    context.globalAlpha = 0.7;
    patches(1, (node) => colourOf(look, node));
    context.globalAlpha = 1;
    patches(2, (node) => (marks.nodes[node] & Mark.same ? null : colourOf(look, node)));
    patches(3, (node) => {
      const ring = ringOf(marks.nodes[node]);
      return ring && palette[ring];
    });
  }
}
