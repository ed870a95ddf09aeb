import type { Camera } from "./camera";
import { add } from "./dom";
import type { Picture } from "./picture";

/** The frames around the middle of the view whose titles are out of sight, the outermost first. */
export function framesAround(picture: Picture, { x, y, area }: Camera) {
  const frames = picture.nodesAt(x, y).flatMap((index) => {
    const node = picture.scene.nodes[index];
    const scope = node.kind === "frame" && node.block.scope;
    return scope ? [{ index, scope, unseen: picture.rectOf(index).top < area.top }] : [];
  });
  return frames.slice(0, frames.findLastIndex(({ unseen }) => unseen) + 1).slice(-6);
}

/** Names those frames, in a corner. */
export class Trail {
  readonly #root: HTMLElement;
  #drawn: { picture: Picture; key: string } | null = null;

  constructor(parent: HTMLElement) {
    this.#root = add(parent, "nav", "trail");
    this.#root.ariaLabel = "Enclosing scopes";
  }

  draw(picture: Picture, camera: Camera): void {
    const shown = framesAround(picture, camera);
    const key = shown.map(({ index }) => index).join();
    if (this.#drawn?.picture === picture && this.#drawn.key === key) return;
    this.#drawn = { picture, key };
    this.#root.replaceChildren();
    for (const { index, scope } of shown) {
      const crumb = add(this.#root, "button", "crumb", scope.label);
      crumb.tabIndex = -1;
      crumb.title = `Fold ${scope.path}`;
      crumb.dataset.node = String(index);
    }
  }
}
