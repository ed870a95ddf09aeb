import { useState } from "preact/hooks";
import { Section, TypeText } from "../controls";
import { formatCount } from "../format";
import type { Place } from "../model/shown";
import type { ExplorerState } from "../state";

const PAGE = 12;

interface LinkProps {
  state: ExplorerState;
  place: Place;
  /** Shown in place of its op or name. */
  label?: string;
}

/** An expression in one line. A click goes to it. */
export function Link({ state, place, label }: LinkProps) {
  if (place.row < 0) return <span class="iv-row iv-muted">omitted</span>;
  const shown = state.shown.value;
  const { kind, op, name, type, detail } = shown.scene.graphs[place.graph].columns;
  const { row } = place;
  return (
    <button
      type="button"
      class="iv-row"
      title={`${name[row]} ${type[row]}`.trim()}
      onClick={() => state.goTo(shown.rowAt(place))}
    >
      <span class="iv-id">{shown.badge(place, state.side.value)}</span>
      <span class="iv-clip">
        {label || (kind[row] !== "op" && (detail[row] || name[row])) || op[row]}
      </span>
      <TypeText type={type[row]} />
    </button>
  );
}

interface Props {
  state: ExplorerState;
  title: string;
  places: Place[];
  labels?: string[];
}

export function Links({ state, title, places, labels }: Props) {
  const [limit, setLimit] = useState(PAGE);
  if (places.length === 0) return null;
  return (
    <Section title={title}>
      {places.slice(0, limit).map((place, at) => (
        <Link key={at} state={state} place={place} label={labels?.[at]} />
      ))}
      {places.length > limit && (
        <button type="button" class="iv-link" onClick={() => setLimit(limit * 4)}>
          {formatCount(places.length - limit)} more
        </button>
      )}
    </Section>
  );
}
