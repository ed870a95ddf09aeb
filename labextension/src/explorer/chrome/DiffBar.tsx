import { useMemo, useState } from "preact/hooks";
import { INITIAL_STATE } from "../../graph/state";
import type { DiffState } from "../../graph/types";
import { Segmented, Stepper } from "../controls";
import { formatCount } from "../format";
import { type ExplorerState, stepped } from "../state";

export const DIFF_MARKS: Record<Exclude<DiffState, "same">, string> = {
  added: "+",
  removed: "−",
  changed: "~",
  retyped: ":",
};

/** Counts the changes, steps through them, and switches between the versions. */
export function DiffBar({ state, notes }: { state: ExplorerState; notes: string[] }) {
  const [shown, side] = [state.shown.value, state.side.value];
  const [chosen, setOnly] = useState<string | null>(null);
  const changes = useMemo(
    () => shown.rows.filter((row) => shown.diffState(row) !== "same"),
    [shown],
  );
  const ofKind = (kind: string | null) =>
    changes.filter((row) => kind === null || shown.diffState(row) === kind);
  // A pass without changes of the chosen kind has no chip that would show the choice.
  const only = ofKind(chosen).length > 0 ? chosen : null;
  const stops = ofKind(only).filter((row) => shown.isVisible(row, side));
  const position = stops.indexOf(state.selection.value.at(-1) ?? -1);
  const foldUnchanged = state.options.value.foldUnchanged ?? INITIAL_STATE.foldUnchanged;
  return (
    <div class="iv-bar">
      <Segmented
        label="Version"
        value={side}
        choices={[
          ["before", "Before"],
          ["merged", "Merged"],
          ["after", "After"],
        ]}
        onChange={(other) => {
          state.side.value = other;
        }}
      />
      {changes.length + notes.length === 0 && <span class="iv-muted">No differences</span>}
      {Object.entries(DIFF_MARKS).map(([kind, mark]) => {
        const count = ofKind(kind).length;
        return (
          count > 0 && (
            <button
              key={kind}
              type="button"
              class="iv-chip"
              title={`Step through the ${kind} expressions only`}
              data-change={kind}
              aria-pressed={only === kind}
              onClick={() => setOnly(only === kind ? null : kind)}
            >
              <b>{mark}</b> {formatCount(count)} {kind}
            </button>
          )
        );
      })}
      <span class="iv-toolbar-end">
        <label class="iv-check">
          <input
            type="checkbox"
            checked={foldUnchanged}
            onChange={(event) => state.setOptions({ foldUnchanged: event.currentTarget.checked })}
          />
          Fold unchanged
        </label>
        <Stepper
          noun="change"
          position={position}
          count={stops.length}
          shortcuts={["p", "n"]}
          onStep={(by) => state.goTo(stops[stepped(position, by, stops.length)])}
        />
      </span>
    </div>
  );
}
