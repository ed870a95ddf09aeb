import { Section, Segmented } from "../controls";
import { sentence } from "../format";
import type { Place } from "../model/shown";
import { Preview } from "../preview/Preview";
import type { ExplorerState } from "../state";
import { METRICS, PARTS } from "./ErrorChoice";
import { formatError } from "./errors";
import type { TensorPair } from "./model";

interface Props {
  state: ExplorerState;
  place: Place;
}

export function verdictOn({ state, place }: Props) {
  const shown = state.debug.shownVerdict.value;
  const verdict = shown?.graph === place.graph ? shown : null;
  const first = verdict?.first?.row === place.row ? verdict.first : null;
  return { verdict, first, pair: verdict?.pairs.find(({ id }) => id === place.row) };
}

/** How far an expression is from its counterpart in a comparison. */
export function PairErrors({ state, place }: Props) {
  const { verdict, first, pair } = verdictOn({ state, place });
  const { kind, name, tensor } = state.shown.value.scene.graphs[place.graph].columns;
  if (!verdict || !(kind[place.row] === "op" || pair || first)) return null;
  const tag = first && first.kind !== "unchecked" && (
    <span class="iv-chip" data-change="removed">
      first divergence
    </span>
  );
  return (
    <Section title="Error" aside={tag}>
      {first && (pair?.made.absolute ?? null) === null && (
        <span class="iv-error">{sentence(first.reason)}</span>
      )}
      {pair && <Errors state={state} pair={pair} />}
      {pair && ![name[place.row], tensor[place.row]].includes(pair.reference) && (
        <span class="iv-footnote iv-against">Against {pair.reference} in the reference</span>
      )}
      {!pair && !first && (
        <span class="iv-muted">It was not held against the reference on its own.</span>
      )}
    </Section>
  );
}

/** An expression's value, with its counterpart's and their difference if it has one. */
export function PairPreview({ state, place }: Props) {
  const { first, pair } = verdictOn({ state, place });
  const { tensor, jumps, measure } = state.debug;
  const isPairedInside = first?.hasReference && first.at.calls.length > 0;
  if (!pair && !isPairedInside) return <Preview key={jumps.value} state={state} place={place} />;
  // Inside a body, each side is only seen running on its own.
  const part = pair ? measure.value.part : "total";
  return (
    <Preview
      // The slice is kept from tensor to tensor, unless their shapes may differ.
      key={pair?.total.absolute === null ? tensor.value : jumps.value}
      state={state}
      place={place}
      source={{ type: "pair", tensor: tensor.value === "difference" ? part : tensor.value }}
    >
      <Segmented
        label="Tensor of the pair"
        value={tensor.value}
        choices={[
          ["reference", "Reference"],
          ["own", "This"],
          ["difference", part === "made" ? "Difference made here" : "Total difference"],
        ]}
        onChange={(chosen) => {
          tensor.value = chosen;
        }}
      />
    </Preview>
  );
}

function Errors({ state, pair }: { state: ExplorerState; pair: TensorPair }) {
  const { measure } = state.debug;
  return (
    <div class="iv-errors">
      <span />
      {METRICS.map(([metric, label]) => (
        <span key={metric} class="iv-footnote">
          {label}
        </span>
      ))}
      {PARTS.map(([part, label]) => (
        <div key={part} data-part={part} data-agrees={pair[part].agrees}>
          <label class="iv-check">
            <input
              type="radio"
              checked={measure.value.part === part}
              onChange={() => {
                measure.value = { ...measure.value, part };
              }}
            />
            {label}
          </label>
          {METRICS.map(([metric]) => (
            <b key={metric} data-metric={metric}>
              {formatError(pair[part][metric])}
            </b>
          ))}
        </div>
      ))}
    </div>
  );
}
