/** Who gets the keys: the explorer or its host, and which of the explorer's elements. */
import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

export const isTyping = ({ target }: Event): boolean =>
  (target as Element).matches("select, input:not([type=range], [type=checkbox], [type=radio])");

/** Plain keys, undo, and a field's editing keys. Every other shortcut is the host's. */
function isOurs(event: KeyboardEvent): boolean {
  const { key, ctrlKey, metaKey, altKey, shiftKey } = event;
  const isCommand = metaKey || (ctrlKey && !altKey);
  if (/^F\d+$/.test(key)) return false;
  if (key === "Enter") return !(isCommand || altKey) && (!shiftKey || isTyping(event));
  if (!isCommand) return !altKey || isTyping(event) || event.getModifierState("AltGraph");
  if (/^[zy]$/i.test(key)) return true;
  return isTyping(event) && /^([acvx]|Backspace|Delete|Home|End|Arrow\w+)$/.test(key);
}

/** Gives the keys to the open dialog, or else to the graph. False if neither is there yet. */
export function focusExplorer(host: Element): boolean {
  const workspace = host.querySelector<HTMLElement>(".iv-workspace:not([hidden])");
  const target =
    workspace?.querySelector<HTMLElement>(".iv-popover form input") ??
    workspace?.querySelector<HTMLElement>(".iv-popover") ??
    workspace?.querySelector<HTMLElement>(".iv-panes:not([data-panes=text]) .irviz-graph") ??
    workspace;
  target?.focus({ preventScroll: true });
  return !!target;
}

/** Shares the keys with JupyterLab, and catches the focus when its element goes. */
export function guardKeys(root: HTMLElement, signal: AbortSignal): void {
  // Lumino matches shortcuts from the target upwards until it meets this attribute. A notebook's
  // match the target itself, so that is where it must be, before the event reaches the document.
  let marked: Element | null = null;
  const route = (event: KeyboardEvent) => {
    marked?.removeAttribute("data-lm-suppress-shortcuts");
    marked =
      root.contains(event.target as Node) && isOurs(event) ? (event.target as Element) : null;
    marked?.setAttribute("data-lm-suppress-shortcuts", "");
  };
  addEventListener("keydown", route, { capture: true, signal });

  let focused: Element | null = null;
  for (const type of ["focusin", "pointerdown"]) {
    const note = ({ target }: Event) => {
      if (!root.contains(target as Node)) focused = null;
      else if (type === "focusin") focused = target as Element;
    };
    addEventListener(type, note, { capture: true, signal });
  }
  const observer = new MutationObserver(() => {
    if (!focused || (focused.isConnected && !focused.closest("[hidden], :disabled"))) return;
    if ([document.body, focused].includes(document.activeElement as Element)) focusExplorer(root);
  });
  observer.observe(root, {
    subtree: true,
    childList: true,
    attributeFilter: ["hidden", "disabled"],
  });
  signal.addEventListener("abort", () => observer.disconnect());
}

/** Focuses a form's first field when it opens, unless the user is in another, or elsewhere. */
export function useOpeningFocus<T extends HTMLElement>(): RefObject<T | null> {
  const form = useRef<T>(null);
  useLayoutEffect(() => {
    if (!form.current?.closest(".irviz")?.matches(":focus-within")) return;
    if (document.activeElement?.closest("form")) return;
    const field = form.current.querySelector("input");
    (field ?? form.current).focus({ preventScroll: true });
    field?.select();
  }, []);
  return form;
}
