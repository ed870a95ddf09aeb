import { useEffect, useMemo } from "preact/hooks";
import { Progress } from "../controls";
import { ErrorChoice } from "../debug/ErrorChoice";
import { errorColoring } from "../debug/errors";
import { formatCount } from "../format";
import {
  COSTS,
  type Coloring,
  costColoring,
  customColoring,
  dynamicColoring,
  nonFiniteColoring,
  type Ranges,
  rangeColoring,
} from "../model/overlays";
import type { ExplorerState } from "../state";
import { costOf } from "../useCost";
import { useRequest } from "../useRequest";
import { needsInputs, SampleOffer } from "./InputsPanel";

const COMPUTED = { range: "Value range", nonFinite: "NaN and Inf" };

export function overlayChoices(state: ExplorerState): string[][] {
  return [
    ["", "No overlay"],
    ...(state.debug.verdict.value ? [["error", "Error"]] : []),
    ...state.shown.value.scene.overlays.map(({ label }, at) => [`custom:${at}`, label]),
    ["dynamic", "Dynamic dimensions"],
    ...Object.entries(COSTS).map(([key, { label }]) => [key, label]),
    ...(state.connection.live ? Object.entries(COMPUTED) : []),
  ];
}

/** Works out the chosen overlay, hands it to the graph, and explains its colours. */
export function Legend({ state }: { state: ExplorerState }) {
  const [shown, key] = [state.shown.value, state.overlayKey.value];
  const graph = shown.graphOf(state.side.value);
  const cost = costOf(state, graph);
  const request = useRequest<Ranges>(
    state.client,
    key in COMPUTED ? { type: "ranges", graph } : null,
  );
  const ranges = request.status?.phase === "done" ? request.status.content : null;

  const [verdict, measure] = [state.debug.shownVerdict.value, state.debug.measure.value];

  const coloring = useMemo((): Coloring | null => {
    if (key === "error") return verdict && errorColoring(shown, verdict, measure);
    if (key === "dynamic") return dynamicColoring(shown, graph);
    if (key in COSTS) return costColoring(shown, graph, cost, key as keyof typeof COSTS);
    if (key === "range" && ranges) return rangeColoring(shown, graph, ranges);
    if (key === "nonFinite" && ranges) return nonFiniteColoring(shown, graph, ranges);
    const custom = shown.scene.overlays.find((_, at) => key === `custom:${at}`);
    return custom ? customColoring(shown, custom) : null;
  }, [shown, graph, key, cost, ranges, verdict, measure]);
  useEffect(() => {
    state.coloring = coloring;
    state.view?.update({ overlay: coloring?.overlay ?? null });
  }, [state, coloring]);

  if (!key || (key === "error" && !verdict)) return null;
  const { ramp, swatches, peak, note } = coloring ?? {};
  return (
    <aside class="iv-legend" aria-label="Legend">
      <div class="iv-spread">
        <strong class="iv-clip">
          {overlayChoices(state).find(([other]) => other === key)?.[1]}
        </strong>
        {peak !== undefined && (
          <button type="button" class="iv-link" onClick={() => state.goTo(peak)}>
            Go to largest
          </button>
        )}
      </div>
      {key === "error" && <ErrorChoice state={state} />}
      {needsInputs(request) ? <SampleOffer state={state} /> : <Progress request={request} />}
      {ramp && (
        <>
          <div class="iv-ramp" style={{ backgroundImage: ramp.gradient }} />
          <div class="iv-spread iv-ticks">
            <span>{ramp.low}</span>
            {ramp.logarithmic && <span>log</span>}
            <span>{ramp.high}</span>
          </div>
        </>
      )}
      {swatches?.map(({ color, label, rows }) => (
        <button
          key={label}
          type="button"
          class="iv-row"
          title="Go to the first"
          disabled={rows.length === 0}
          onClick={() => state.goTo(rows[0])}
        >
          <i class="iv-swatch" style={{ background: color }} />
          <span class="iv-clip">{label}</span>{" "}
          <span class="iv-muted">{formatCount(rows.length)}</span>
        </button>
      ))}
      {key in COSTS &&
        cost.needsRun &&
        state.connection.live &&
        (state.isCosting.value ? (
          <span class="iv-muted">Running it for the real shapes…</span>
        ) : (
          <SampleOffer state={state} need="Their shapes" />
        ))}
      {note && <span class="iv-muted">{note}</span>}
    </aside>
  );
}
