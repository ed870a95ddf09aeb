import { useLayoutEffect } from "preact/hooks";
import { Stepper } from "../controls";
import type { Scene } from "../model/scene";
import { type ExplorerState, stepped } from "../state";

interface Props {
  state: ExplorerState;
  highlight: NonNullable<Scene["highlight"]>;
}

/** Steps through a pattern's matches. It marks the selected match, or else all of them. */
export function MatchBar({ state, highlight: { label, matches } }: Props) {
  const shown = state.shown.value;
  const selected = shown.ids(state.selection.value).at(-1);
  const position = matches.findIndex((match) => match.root === selected);
  useLayoutEffect(() => {
    const marked = position < 0 ? matches : [matches[position]];
    state.marked.value = shown.rowsOfIds(marked.flatMap((match) => match.ids));
  }, [shown, matches, position]);
  const step = (by: 1 | -1) => {
    state.query.value = "";
    const { root } = matches[stepped(position, by, matches.length)];
    state.goTo(shown.rowAt({ graph: shown.latest, row: root }));
  };
  return (
    <div class="iv-bar iv-one-line">
      <strong>{matches.length > 0 ? "Matches of" : "Nothing matches"}</strong>
      <code class="iv-clip" title={label}>
        {label}
      </code>
      <span class="iv-toolbar-end">
        <Stepper
          noun="match"
          position={position}
          count={matches.length}
          shortcuts={shown.data.diff ? undefined : ["p", "n"]}
          onStep={step}
        />
      </span>
    </div>
  );
}
