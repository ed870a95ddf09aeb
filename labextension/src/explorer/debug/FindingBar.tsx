import { useLayoutEffect } from "preact/hooks";
import { operandsOf } from "../model/merge";
import type { Graph } from "../model/scene";
import type { ExplorerState } from "../state";
import type { Finding } from "./model";

/** Says what is wrong at a node, and opens on it. */
export function FindingBar({ state, finding }: { state: ExplorerState; finding: Finding }) {
  const go = () => state.debug.goToFinding(finding, { graph: 0 });
  useLayoutEffect(() => {
    if (state.selection.value.length === 0) go();
  }, []);
  return (
    <section class="iv-verdict" aria-label="Numbers" data-outcome="diverges">
      <div class="iv-bar iv-one-line">
        <strong>Found</strong>
        <Whereabouts finding={finding} graph={state.debug.scene.graphs[0]} />
        <GoToIt onClick={go} />
      </div>
    </section>
  );
}

interface Props {
  finding: Finding;
  graph: Graph;
  pass?: string | null;
}

/** Such as "at %3 onnx.Mul in %9 onnx.Loop, on trip 4", and the reason. */
export function Whereabouts({ finding: { row, at, reason, source }, graph, pass }: Props) {
  const { id, op, name } = graph.columns;
  const caller = at.calls.at(-1);
  return (
    <span class="iv-clip" title={`${name[row]}\n${reason}`.trim()}>
      {pass && (
        <>
          in <b>{pass}</b>,{" "}
        </>
      )}
      at{" "}
      <b>
        %{id[row]} {op[row]}
      </b>
      {/^item \d+$/.test(op[row]) && ` of ${op[operandsOf(graph, row)[0]]}`}
      {caller !== undefined && ` in %${id[caller]} ${op[caller]}`}
      {at.trips.length > 0 && `, on trip ${at.trips.join(", ")}`}
      {source[0] && <span> ({source[0]})</span>}
      <span class="iv-muted">: {reason}</span>
    </span>
  );
}

export function GoToIt({ onClick }: { onClick(): void }) {
  return (
    <button
      type="button"
      class="iv-button iv-primary"
      title="Go to it (j)"
      data-key="j"
      onClick={onClick}
    >
      Go to it
    </button>
  );
}
