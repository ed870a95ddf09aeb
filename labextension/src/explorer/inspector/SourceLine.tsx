import { Section } from "../controls";
import { verdictOn } from "../debug/Pair";
import type { Place } from "../model/shown";
import type { ExplorerState } from "../state";

/** The line of code behind an expression: the one that is blamed, its own, or its counterpart's. */
export function SourceLine({ state, place }: { state: ExplorerState; place: Place }) {
  const { first, pair } = verdictOn({ state, place });
  const own = state.shown.value.scene.graphs[place.graph].columns.source[place.row];
  const [where, text] = [first?.source, own, pair?.source].find((each) => each?.length) ?? [];
  if (!where) return null;
  return (
    <Section title="Source">
      {text && <code class="iv-source">{text}</code>}
      <span class="iv-footnote iv-against">{where}</span>
    </Section>
  );
}
