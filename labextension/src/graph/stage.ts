import { Camera, READABLE_ZOOM } from "./camera";
import { CardLayer } from "./card-layer";
import { add, contextOf } from "./dom";
import { slidePose } from "./framing";
import styles from "./graph.css?bundled";
import type { Look } from "./look";
import { markPicture } from "./marks";
import { BOX, FONTS } from "./measure";
import { Minimap } from "./minimap";
import { paint } from "./paint";
import { paintCallouts } from "./paint-callouts";
import { watchPalette } from "./palette";
import type { Picture } from "./picture";
import { framesAround, Trail } from "./trail";
import type { Flag, GraphState } from "./types";

/** The view's elements, and the loop that redraws them at most once a frame. */
export class Stage {
  readonly root = document.createElement("div");
  readonly camera = new Camera(() => this.#requestFrame());
  readonly #canvas: HTMLCanvasElement;
  readonly #cards: CardLayer;
  readonly #trail: Trail;
  readonly #minimap: Minimap;
  readonly #status: HTMLElement;
  readonly #readPalette: ReturnType<typeof watchPalette>;
  readonly #resizes: ResizeObserver;
  #look: Look | null = null;
  #frame = 0;
  #disposed = false;
  #whenSized: (() => void) | null = null;
  #whenStill: (() => void)[] = [];

  constructor(
    host: HTMLElement,
    private readonly onRest: () => void,
  ) {
    const { root } = this;
    root.className = "irviz-graph";
    root.tabIndex = 0;
    root.role = "application";
    root.ariaLabel = "Graph";
    for (const [name, font] of Object.entries(FONTS))
      root.style.setProperty(`--font-${name}`, font);
    for (const [name, size] of Object.entries(BOX))
      root.style.setProperty(`--box-${name}`, `${size}px`);
    add(root, "style", "styles", styles);
    this.#canvas = add(root, "canvas", "canvas");
    this.#cards = new CardLayer(root);
    this.#trail = new Trail(root);
    this.#minimap = new Minimap(root, this.camera);
    this.#status = add(root, "div", "status");
    this.#readPalette = watchPalette(root, () => this.#retheme());
    this.#resizes = new ResizeObserver(() => this.#resize());
    this.#resizes.observe(root);
    host.append(root);
  }

  get look(): Look | null {
    return this.#look;
  }

  set status(text: string) {
    this.#status.textContent = text;
  }

  /** Shows a picture. `aim` points the camera, as soon as the view has a size. */
  show(picture: Picture, state: GraphState, aim?: () => void): void {
    const palette = this.#look?.palette ?? this.#readPalette();
    this.#look = { picture, state, palette, marks: markPicture(picture, state) };
    this.camera.bounds = picture.bounds;
    if (this.camera.width > 0) aim?.();
    else this.#whenSized = aim ?? this.#whenSized;
    this.#requestFrame();
  }

  /** Resolves once a frame is drawn with the camera at rest. */
  still(): Promise<void> {
    if (this.#disposed) return Promise.resolve();
    this.#requestFrame();
    return new Promise((resolve) => this.#whenStill.push(resolve));
  }

  snapshot(
    context: CanvasRenderingContext2D,
    width: number,
    height: number,
    flag?: Flag,
  ): string[] {
    if (!this.#look) return [];
    const { picture } = this.#look;
    const camera = Object.assign(new Camera(() => {}), { width, height, bounds: picture.bounds });
    const { selection } = this.#look.state;
    const isElsewhere = selection.some((row) => row !== flag?.row);
    const subject = flag && !isElsewhere ? picture.rectOfRow(flag.row) : undefined;
    Object.assign(camera, slidePose(camera, this.camera, subject));
    // What is selected is the user's business, not the audience's.
    const state = { ...this.#look.state, selection: [] };
    const look = { ...this.#look, state, marks: markPicture(picture, state) };
    paint(context, look, camera, true);
    paintCallouts(context, look, camera, flag);
    return framesAround(picture, camera).map(({ scope }) => scope.label);
  }

  dispose(): void {
    this.#disposed = true;
    cancelAnimationFrame(this.#frame);
    this.#resizes.disconnect();
    this.root.remove();
    this.#look = null;
    this.#settle();
  }

  #resize(): void {
    const { clientWidth, clientHeight } = this.root;
    // A hidden tab has no size, and must come back as it was left.
    if (clientWidth === 0 || clientHeight === 0) return;
    this.camera.resize(clientWidth, clientHeight);
    this.#whenSized?.();
    this.#whenSized = null;
    this.#retheme();
    this.#draw();
  }

  #retheme(): void {
    const palette = this.#readPalette();
    if (!this.#look || JSON.stringify(palette) === JSON.stringify(this.#look.palette)) return;
    this.#look = { ...this.#look, palette };
    this.#requestFrame();
  }

  #requestFrame(): void {
    if (this.#disposed) return;
    this.#frame ||= requestAnimationFrame(() => {
      const moving = this.camera.advance();
      this.#frame = 0;
      const drawn = this.#draw();
      if (moving) this.#requestFrame();
      else if (drawn) {
        this.onRest();
        this.#settle();
      }
    });
  }

  #draw(): boolean {
    const { camera } = this;
    const look = this.#look;
    if (!look || camera.width === 0) return false;
    const context = contextOf(this.#canvas, camera.width, camera.height);
    paint(context, look, camera, camera.zoom < READABLE_ZOOM);
    this.#cards.draw(look, camera);
    this.#trail.draw(look.picture, camera);
    this.#minimap.draw(look, camera);
    return true;
  }

  #settle(): void {
    for (const resolve of this.#whenStill.splice(0)) resolve();
  }
}
