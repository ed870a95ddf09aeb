import type { ComponentChildren } from "preact";
import { DIFF_MARKS } from "../chrome/DiffBar";
import { IconButton, Section, TypeText } from "../controls";
import { Failure } from "../debug/Findings";
import { History } from "../debug/History";
import { PairErrors, PairPreview } from "../debug/Pair";
import { formatDims, formatQuantity } from "../format";
import { COSTS } from "../model/overlays";
import type { Place, Shown } from "../model/shown";
import type { ExplorerState } from "../state";
import { costOf } from "../useCost";
import { Links } from "./Links";
import { SourceLine } from "./SourceLine";
import { WhyDynamic } from "./WhyDynamic";

interface Props {
  state: ExplorerState;
  place: Place;
}

/** One expression. Only its value and the cause of its dynamic dimensions need a kernel. */
export function Details({ state, place }: Props) {
  const shown = state.shown.value;
  const { columns, ownRows } = shown.scene.graphs[place.graph];
  const { row } = place;
  const change = shown.diffState(shown.rowAt(place));
  const compared = change === "changed" || change === "retyped";
  return (
    <>
      <header class="iv-heading">
        <div class="iv-spread">
          <span class="iv-id">{shown.badge(place, state.side.value)}</span>
          <strong class="iv-op">
            {columns.op[row].split(/(?<=\.)/).flatMap((part) => [part, <wbr key={part} />])}
          </strong>
          {change !== "same" && (
            <span class="iv-chip" data-change={change}>
              <b>{DIFF_MARKS[change]}</b> {change}
            </span>
          )}
          <IconButton
            icon="widen"
            label="Widen the inspector"
            shortcut="w"
            pressed={state.wideInspector.value}
            onClick={() => {
              state.wideInspector.value = !state.wideInspector.value;
            }}
          />
        </div>
        {columns.name[row] && <span class="iv-name">{columns.name[row]}</span>}
        {columns.type[row] && <TypeText type={columns.type[row]} />}
        {columns.error[row] && <span class="iv-error">{columns.error[row]}</span>}
      </header>
      <Failure state={state} />
      <SourceLine state={state} place={place} />
      <PairErrors state={state} place={place} />
      {shown.scene.trace && <History state={state} row={shown.rowAt(place)} />}
      {compared && <Changes shown={shown} row={shown.rowAt(place)} />}
      <PairPreview state={state} place={place} />
      <Facts title="Attributes" facts={columns.attributes[row]} />
      {state.connection.live && row < ownRows && columns.dynamic[row] > 0 && (
        <WhyDynamic state={state} place={place} />
      )}
      <Links state={state} title="Operands" places={shown.operands(place)} />
      <Links state={state} title="Users" places={shown.users(place)} />
      <CostFacts state={state} place={place} />
      <Facts title="Tensor" facts={columns.tensor[row] ? [["name", columns.tensor[row]]] : []} />
    </>
  );
}

interface FactsProps {
  title: string;
  facts: readonly (readonly [label: string, value: ComponentChildren])[];
  note?: string;
}

function Facts({ title, facts, note }: FactsProps) {
  if (facts.length === 0) return null;
  return (
    <Section title={title}>
      <div class="iv-facts">
        {facts.map(([label, value]) => (
          <div key={label}>
            <div class="iv-term">{label}</div>
            <div class="iv-definition">{value}</div>
          </div>
        ))}
      </div>
      {note && <span class="iv-footnote">{note}</span>}
    </Section>
  );
}

function CostFacts({ state, place }: Props) {
  const cost = costOf(state, place.graph);
  const facts = Object.entries(COSTS).flatMap(([measure, { label, unit }]) => {
    const value = cost[measure as keyof typeof COSTS][place.row];
    return value ? [[label, formatQuantity(value, unit)] as const] : [];
  });
  const dims = formatDims(cost.dims);
  return <Facts title="Cost" facts={facts} note={dims && `At ${dims}`} />;
}

/** All that differs between the two versions of an expression, old above new. */
function Changes({ shown, row }: { shown: Shown; row: number }) {
  const [before, after] = [shown.earlier, shown.latest].map((graph) =>
    describe(shown, { graph, row: shown.rowIn(graph, row) }),
  );
  const facts = [...new Set([...before.keys(), ...after.keys()])].flatMap((label) => {
    const [old, now] = [before.get(label), after.get(label)];
    if (old?.identity === now?.identity) return [];
    const versions = (
      <>
        {old && <del>{old.text}</del>}
        {now && <ins>{now.text}</ins>}
      </>
    );
    return [[label, versions] as const];
  });
  const note = facts.length === 0 ? "Compare the values under Before and After." : undefined;
  return <Facts title="Changes" facts={note ? [["contents", "differ"]] : facts} note={note} />;
}

/** An expression's parts as text. Operands compare by merged row, since their IDs shift. */
function describe(shown: Shown, place: Place): Map<string, { text: string; identity: unknown }> {
  const { id, kind, op, name, type, detail, attributes } = shown.scene.graphs[place.graph].columns;
  const label = (row: number) =>
    kind[row] === "op" ? `%${id[row]} ${op[row]}` : detail[row] || name[row] || type[row];
  const own: (readonly [string, string])[] = [
    ["op", op[place.row]],
    ["type", type[place.row]],
    ...(kind[place.row] === "constant" ? [["value", detail[place.row]] as const] : []),
    ...attributes[place.row],
  ];
  const parts = new Map(own.map(([key, text]) => [key, { text, identity: text }]));
  shown.operands(place).forEach((operand, at) => {
    if (operand.row < 0) return;
    const merged = shown.rowAt(operand);
    const change = kind[operand.row] === "constant" && shown.diffState(merged);
    let identity = change === "changed" ? `${merged} in ${place.graph}` : String(merged);
    // An unchanged constant may be shared in one version and repeated in the other.
    if (change === "same") identity = label(operand.row);
    parts.set(`operand ${at}`, { text: label(operand.row), identity });
  });
  return parts;
}
