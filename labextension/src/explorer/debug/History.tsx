import { useState } from "preact/hooks";
import type { Row } from "../../graph/types";
import { DIFF_MARKS } from "../chrome/DiffBar";
import { Section } from "../controls";
import type { ExplorerState } from "../state";

/** A longer history lists only the steps that did something to the node, until asked. */
const LONGEST_IN_FULL = 8;

/** What each pass did to a node. A click goes to that pass. */
export function History({ state, row }: { state: ExplorerState; row: Row }) {
  const { debug } = state;
  const [inFull, setInFull] = useState(false);
  const current = debug.stop.value;
  const all = debug.stops
    .history(debug.sighting(row), current)
    .flatMap((node, stop) => (node ? [{ node, stop }] : []));
  const listed = all.filter(
    ({ node, stop }) =>
      inFull || all.length <= LONGEST_IN_FULL || node.state !== "same" || stop === current,
  );
  const more = listed.length < all.length && (
    <button type="button" class="iv-link" onClick={() => setInFull(true)}>
      All {all.length} steps
    </button>
  );
  return (
    <Section title="History" aside={more}>
      {listed.map(({ node, stop }) => {
        const { name, before, after } = debug.stops.list[stop];
        const [graph, at] = node.now < 0 ? [before, node.old] : [after, node.now];
        const { id, op, type } = debug.scene.graphs[graph].columns;
        return (
          <button
            key={stop}
            type="button"
            class="iv-row iv-event"
            title={`${op[at]} ${type[at]}`}
            aria-current={stop === current ? "step" : undefined}
            onClick={() => debug.goToStop(stop)}
          >
            <span class="iv-clip">{name}</span>
            {node.state !== "same" && (
              <span class="iv-chip" data-change={node.state}>
                <b>{DIFF_MARKS[node.state]}</b> {node.state}
              </span>
            )}
            <span class="iv-id">%{id[at]}</span>
          </button>
        );
      })}
    </Section>
  );
}
