import { type Camera, READABLE_ZOOM } from "./camera";
import { fillCard, markCard } from "./card";
import { add } from "./dom";
import type { Look } from "./look";
import { Mark } from "./marks";
import { BOX } from "./measure";
import { grow, overlap } from "./spatial";

/** Browsers lose precision far from an element's origin, so ours follows the camera. */
const FARTHEST_FROM_ORIGIN = 20_000;
const TITLE_ROOM = 320;

/** Keeps an element for each node in view, and moves them all with one transform. */
export class CardLayer {
  readonly #panned: HTMLElement;
  readonly #scaled: HTMLElement;
  readonly #cards = new Map<number, HTMLElement>();
  #look: Look | null = null;
  #origin = { x: 0, y: 0 };

  constructor(root: HTMLElement) {
    this.#panned = add(root, "div", "panned");
    this.#scaled = add(this.#panned, "div", "scaled");
    this.#scaled.role = "listbox";
    this.#scaled.ariaLabel = "Expressions in view";
    this.#scaled.ariaMultiSelectable = "true";
  }

  draw(look: Look, camera: Camera): void {
    const strayed = Math.hypot(camera.x - this.#origin.x, camera.y - this.#origin.y);
    if (strayed > FARTHEST_FROM_ORIGIN || !this.#look || !sameContent(look, this.#look)) {
      this.#origin = { x: Math.round(camera.x), y: Math.round(camera.y) };
      this.#scaled.replaceChildren();
      this.#cards.clear();
    }
    const wanted = new Set(camera.zoom < READABLE_ZOOM ? [] : nodesInView(look, camera));
    for (const [node, card] of this.#cards) {
      if (!wanted.delete(node)) {
        card.remove();
        this.#cards.delete(node);
      } else if (look !== this.#look) markCard(card, look, node);
    }
    for (const node of wanted) {
      const card = add(this.#scaled, "div", "card");
      const { left, top } = look.picture.rectOf(node);
      card.style.left = `${left - this.#origin.x}px`;
      card.style.top = `${top - this.#origin.y}px`;
      fillCard(card, look, node);
      markCard(card, look, node);
      this.#cards.set(node, card);
    }
    this.#look = look;
    this.#slideTitles(look, camera);
    const snap = (value: number) => Math.round(value * devicePixelRatio) / devicePixelRatio;
    const [x, y] = [camera.screenX(this.#origin.x), camera.screenY(this.#origin.y)].map(snap);
    this.#panned.style.transform = `translate(${x}px, ${y}px)`;
    this.#scaled.style.transform = `scale(${camera.zoom})`;
  }

  /** Keeps a wide frame's title in view, by sliding it along the frame's top. */
  #slideTitles({ picture }: Look, { area }: Camera): void {
    for (const [node, card] of this.#cards) {
      if (picture.scene.nodes[node].kind !== "frame") continue;
      const { left, right } = picture.rectOf(node);
      const slide = Math.max(0, Math.min(area.left, right - TITLE_ROOM) - left);
      card.style.translate = slide > 0 ? `${Math.round(slide)}px` : "";
    }
  }
}

function sameContent(a: Look, b: Look): boolean {
  return (
    a.picture === b.picture &&
    a.palette === b.palette &&
    a.state.overlay === b.state.overlay &&
    a.state.diffSide === b.state.diffSide
  );
}

function nodesInView({ picture, marks }: Look, camera: Camera): number[] {
  const area = grow(camera.area, BOX.head);
  return picture.nodes.within(area).filter((node) => {
    const rect = picture.rectOf(node);
    const isFrame = picture.scene.nodes[node].kind === "frame";
    return (
      marks.nodes[node] & Mark.shown && (!isFrame || overlap({ ...rect, bottom: rect.top }, area))
    );
  });
}
