/** Appends an element of class `irviz-graph-<name>`. Text always goes in as text. */
export function add<Tag extends keyof HTMLElementTagNameMap>(
  parent: Element,
  tag: Tag,
  name: string,
  text = "",
): HTMLElementTagNameMap[Tag] {
  const element = parent.appendChild(document.createElement(tag));
  element.className = `irviz-graph-${name}`;
  if (text) element.textContent = text;
  return element;
}

/** Sizes a canvas for the screen's pixel density, and returns an opaque context in CSS pixels. */
export function contextOf(canvas: HTMLCanvasElement, width: number, height: number) {
  const across = Math.round(width * devicePixelRatio);
  const down = Math.round(height * devicePixelRatio);
  if (canvas.width !== across || canvas.height !== down) {
    canvas.width = across;
    canvas.height = down;
  }
  const context = canvas.getContext("2d", { alpha: false }) as CanvasRenderingContext2D;
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  return context;
}
