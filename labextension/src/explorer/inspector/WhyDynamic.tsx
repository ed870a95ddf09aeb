import { useEffect } from "preact/hooks";
import { Progress, Section } from "../controls";
import type { Place } from "../model/shown";
import type { ExplorerState } from "../state";
import { useAction } from "../useRequest";
import { Link } from "./Links";

/** Python's reply to `why-dynamic`: per dynamic dimension, its cause and the IDs back to it. */
interface Explanation {
  causes: { text: string; ids: number[] }[];
}

export function WhyDynamic({ state, place }: { state: ExplorerState; place: Place }) {
  const request = useAction<Explanation>(state.client);
  const causes = request.reply?.content.causes;
  const shown = state.shown.value;
  useEffect(() => {
    if (!causes) return;
    state.query.value = "";
    state.marked.value = shown.rowsOfIds(
      causes.flatMap((cause) => cause.ids),
      place.graph,
    );
    const marked = state.marked.value;
    return () => {
      if (state.marked.value === marked) state.marked.value = [];
    };
  }, [causes]);

  const ask = (
    <button
      type="button"
      class="iv-link"
      onClick={() => request.send({ type: "why-dynamic", ...place })}
    >
      Why dynamic?
    </button>
  );
  const fit = (
    <button type="button" class="iv-link" onClick={() => state.view?.fit(state.marked.value)}>
      Show the chain
    </button>
  );
  return (
    <Section title="Dimensions" aside={causes ? fit : ask}>
      <Progress request={request} />
      {causes?.map(({ text, ids }) => (
        <div key={text} class="iv-cause">
          <span>{text}</span>
          <Link state={state} place={{ graph: place.graph, row: ids[ids.length - 1] }} />
        </div>
      ))}
    </Section>
  );
}
