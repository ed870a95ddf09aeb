import type { ExplorerState } from "../state";
import { Details } from "./Details";
import { Extraction } from "./Extraction";
import { Overview, ScopeOverview } from "./Overview";

/** The side panel: the selected expression or scope, or else the whole graph. */
export function Inspector({ state }: { state: ExplorerState }) {
  const [place, scope] = [state.inspected.value, state.scope.value];
  const key = scope?.path ?? (place && `${place.graph} ${place.row}`);
  return (
    <aside class="iv-inspector" aria-label="Inspector">
      <div class="iv-inspector-scroll" key={key}>
        {scope ? (
          <ScopeOverview state={state} scope={scope} />
        ) : place ? (
          <Details state={state} place={place} />
        ) : (
          <Overview state={state} />
        )}
      </div>
      <Extraction state={state} />
    </aside>
  );
}
