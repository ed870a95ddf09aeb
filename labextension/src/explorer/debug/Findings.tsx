import { useMemo } from "preact/hooks";
import { Section } from "../controls";
import type { ExplorerState } from "../state";
import { formatError, ranked } from "./errors";

const MOST_RANKED = 10;

/** A layer is told by its scope, such as `/encoder/layer.3/query`, rather than its last node. */
const scopeOf = (name: string): string => name.slice(0, Math.max(name.lastIndexOf("/"), 0));

/** Why the step on screen failed, if it did. */
export function Failure({ state: { debug } }: { state: ExplorerState }) {
  const { error } = debug.stops.list[debug.stop.value];
  if (!error) return null;
  return (
    <Section title="This pass failed">
      <code class="iv-error">{error}</code>
    </Section>
  );
}

/** For the overview: why the step on screen failed, and the nodes with the largest errors. */
export function Findings({ state }: { state: ExplorerState }) {
  const { debug } = state;
  const [shown, verdict, measure] = [
    state.shown.value,
    debug.shownVerdict.value,
    debug.measure.value,
  ];
  const worst = useMemo(
    () => (verdict ? ranked(verdict, measure).slice(0, MOST_RANKED) : []),
    [verdict, measure],
  );
  const { op, name } = shown.scene.graphs[shown.latest].columns;
  return (
    <>
      <Failure state={state} />
      {worst.length > 0 && (
        <Section
          title={`Largest ${measure.part === "made" ? "local" : "total"} errors`}
          aside={<span class="iv-footnote">{measure.metric}</span>}
        >
          {worst.map(({ id, ...errors }) => (
            <button
              key={id}
              type="button"
              class="iv-row iv-ranked"
              title={name[id]}
              onClick={() => state.goTo(shown.rowAt({ graph: shown.latest, row: id }))}
            >
              <span class="iv-id">%{id}</span>
              <span class="iv-clip">
                <bdi>{scopeOf(name[id]) || name[id] || op[id]}</bdi>
              </span>
              <span class="iv-muted">{formatError(errors[measure.part][measure.metric])}</span>
            </button>
          ))}
          {verdict?.first?.kind === "precision" && (
            <span class="iv-footnote">
              A large error here need not harm the outputs. <code>irviz.repair</code> finds the
              nodes to keep precise.
            </span>
          )}
        </Section>
      )}
    </>
  );
}
