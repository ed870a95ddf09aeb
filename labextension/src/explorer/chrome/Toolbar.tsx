import { useRef } from "preact/hooks";
import { Icon, IconButton, Segmented, Stepper } from "../controls";
import { type ExplorerState, stepped } from "../state";
import { downloadPicture } from "./download";
import { overlayChoices } from "./Legend";

export function Toolbar({ state }: { state: ExplorerState }) {
  const popover = state.popover.value;
  const { pairs, verdict } = state.shown.value.scene;
  return (
    <div class="iv-toolbar">
      <SearchField state={state} />
      <Segmented
        label="Panes"
        value={state.panes.value}
        choices={[
          ["graph", "Graph"],
          ["both", "Both"],
          ["text", "Text"],
        ]}
        onChange={(panes) => {
          state.panes.value = panes;
        }}
      />
      <select
        class="iv-select"
        aria-label="Overlay"
        data-key="o"
        value={state.overlayKey.value}
        onChange={(event) => {
          state.overlayKey.value = event.currentTarget.value;
        }}
      >
        {overlayChoices(state).map(([key, label]) => (
          <option key={key} value={key}>
            {label}
          </option>
        ))}
      </select>
      <span class="iv-toolbar-end">
        <IconButton
          icon="undo"
          label="Undo"
          disabled={!state.work.canUndo.value}
          onClick={() => state.work.undo()}
        />
        {state.connection.document && !pairs && !verdict && (
          <button
            type="button"
            class="iv-button"
            aria-pressed={popover === "compare"}
            onClick={() => state.togglePopover("compare")}
          >
            Compare…
          </button>
        )}
        {state.connection.live && !verdict && (
          <button
            type="button"
            class="iv-button"
            data-key="i"
            aria-pressed={popover === "inputs"}
            onClick={() => state.togglePopover("inputs")}
          >
            Inputs
          </button>
        )}
        <IconButton
          icon="sliders"
          label="View options"
          shortcut="v"
          pressed={popover === "view"}
          onClick={() => state.togglePopover("view")}
        />
        <IconButton
          icon="download"
          label="Download a picture"
          shortcut="s"
          disabled={state.panes.value === "text"}
          onClick={({ target }) =>
            downloadPicture(state, (target as Element).closest(".irviz") as Element)
          }
        />
        <IconButton icon="expand" label="Full screen" shortcut="f" onClick={toggleFullScreen} />
        <IconButton
          icon="help"
          label="Keys"
          shortcut="?"
          pressed={popover === "help"}
          onClick={() => state.togglePopover("help")}
        />
      </span>
    </div>
  );
}

function SearchField({ state }: { state: ExplorerState }) {
  const found = state.found.value;
  const position = found.indexOf(state.selection.value.at(-1) ?? -1);
  const isNewQuery = useRef(false);
  // Read afresh: Enter can follow the typing before the next render.
  const step = (by: 1 | -1) => {
    const rows = state.found.value;
    const current = rows.indexOf(state.selection.value.at(-1) ?? -1);
    const byId = /^%\d+$/.test(state.query.value.trim()) && isNewQuery.current;
    isNewQuery.current = false;
    if (rows.length > 0) state.goTo(rows[byId ? 0 : stepped(current, by, rows.length)]);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter") step(event.shiftKey ? -1 : 1);
    else if (event.key === "Escape") {
      state.query.value = "";
      state.view?.focus();
    } else return;
    event.preventDefault();
  };
  return (
    <div class="iv-search">
      <Icon name="search" />
      <input
        type="search"
        aria-label="Search"
        placeholder="Name, op, %12, dtype or shape"
        data-key="/"
        spellcheck={false}
        value={state.query.value}
        onInput={(event) => {
          state.query.value = event.currentTarget.value;
          isNewQuery.current = true;
        }}
        onKeyDown={onKeyDown}
      />
      {state.query.value.trim() && (
        <Stepper noun="result" position={position} count={found.length} onStep={step} />
      )}
    </div>
  );
}

function toggleFullScreen(event: MouseEvent): void {
  if (document.fullscreenElement) void document.exitFullscreen();
  else void (event.currentTarget as Element).closest(".irviz")?.requestFullscreen();
}
