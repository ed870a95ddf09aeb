import { isTyping } from "../focus";
import type { ExplorerState, Panes } from "../state";

export const EXPLORER_KEYS: readonly (readonly [keys: string, action: string])[] = [
  ["/", "Search; Enter and Shift + Enter step through what it finds"],
  ["n p", "Next or previous change or match"],
  ["d", "Merged, before or after, in a diff"],
  [", .", "Previous or next pass, in a trace"],
  ["j", "Jump to the first divergence"],
  ["t", "Graph, both or text"],
  ["o", "Choose an overlay"],
  ["i", "Inputs"],
  ["v", "View options"],
  ["w", "Widen the inspector"],
  ["e", "Extract the selection"],
  ["c", "Copy the Python line for it"],
  ["s", "Save a picture"],
  ["f", "Full screen"],
  ["Ctrl + Z", "Undo; with Shift, redo"],
  ["?", "This list"],
];

const NEXT_PANES: Record<Panes, Panes> = { graph: "both", both: "text", text: "graph" };
const NEXT_SIDE = { merged: "before", before: "after", after: "merged" } as const;

/** Acts on a key pressed anywhere in the explorer. A control names its own key in `data-key`. */
export function handleKey(event: KeyboardEvent, state: ExplorerState): void {
  const root = event.currentTarget as HTMLElement;
  if (event.defaultPrevented) return;
  const { form } = event.target as HTMLInputElement;
  if (event.key === "Escape" && state.popover.value) {
    state.popover.value = null;
    return;
  }
  if (event.key === "Enter" && isTyping(event) && form && !event.isComposing) {
    // JupyterLab cancels the event by which a browser would submit it.
    event.preventDefault();
    form.requestSubmit();
  }
  if (isTyping(event) || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (!/^[zy]$/i.test(event.key)) return;
    event.preventDefault();
    if (event.shiftKey || event.key === "y") state.work.redo();
    else state.work.undo();
    return;
  }

  const control = root.querySelector<HTMLElement>(`[data-key="${CSS.escape(event.key)}"]`);
  if (control instanceof HTMLButtonElement) control.click();
  else if (control) control.focus();
  else if (event.key === "t") {
    state.panes.value = NEXT_PANES[state.panes.value];
    // The pane that had the focus may be about to go.
    root.focus();
  } else if (event.key === "d" && state.shown.value.data.diff) {
    state.side.value = NEXT_SIDE[state.side.value];
  } else return;
  event.preventDefault();
}
