import { useEffect } from "preact/hooks";
import type { Scene } from "../model/scene";
import type { ExplorerState } from "../state";

interface Props {
  state: ExplorerState;
  finding: NonNullable<Scene["finding"]>;
}

/** Says what is wrong at a node, and opens on it. */
export function FindingBar({ state, finding: { row, trips, reason } }: Props) {
  const { id, op, name } = state.debug.scene.graphs[0].columns;
  useEffect(() => {
    if (state.selection.value.length === 0) state.goTo(row);
  }, []);
  return (
    <section class="iv-bar iv-one-line iv-verdict" aria-label="Numbers" data-outcome="diverges">
      <strong>Found</strong>
      <span class="iv-clip" title={`${name[row]}\n${reason}`.trim()}>
        at{" "}
        <b>
          %{id[row]} {op[row]}
        </b>
        {trips.length > 0 && `, on trip ${trips.join(", ")}`}
        <span class="iv-muted">: {reason}</span>
      </span>
      <button
        type="button"
        class="iv-button iv-primary"
        title="Go to the finding (j)"
        data-key="j"
        onClick={() => state.goTo(row)}
      >
        Go to it
      </button>
    </section>
  );
}
