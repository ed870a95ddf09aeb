import { useMemo } from "preact/hooks";
import { Section } from "../controls";
import { Findings } from "../debug/Findings";
import { formatCount, formatDims, formatQuantity, plural } from "../format";
import type { Columns } from "../model/scene";
import type { ExplorerState, Scope } from "../state";
import { costOf } from "../useCost";
import { Links } from "./Links";

const MOST_OPS = 40;
/** These boxes only hold or name values, so a model's file does not count them as nodes. */
const PACKAGING = /^(fn|let|variable|tuple|item \d+)$/;

const opsAmong = (rows: number[], { kind, op }: Columns) =>
  rows.filter((row) => kind[row] === "op" && !PACKAGING.test(op[row]));

/** The whole function at a glance. */
export function Overview({ state }: { state: ExplorerState }) {
  const shown = state.shown.value;
  const graph = shown.graphOf(state.side.value);
  const { columns, ownRows, outputs, outputNames, function: name } = shown.scene.graphs[graph];
  const rows = useMemo(() => Array.from({ length: ownRows }, (_, row) => row), [columns, ownRows]);
  const places = (chosen: number[]) => chosen.map((row) => ({ graph, row }));
  const inputs = rows.filter((row) => columns.kind[row] === "input" && columns.group[row] < 0);
  return (
    <>
      <header class="iv-heading">
        <strong>{shown.scene.title}</strong>
        <span class="iv-name">@{name} · click a node to inspect it</span>
      </header>
      <Findings state={state} />
      <Totals state={state} graph={graph} rows={rows} />
      <Links
        state={state}
        title="Type errors"
        places={places(rows.filter((r) => columns.error[r]))}
      />
      <Links state={state} title="Inputs" places={places(inputs)} />
      <Links state={state} title="Outputs" places={places(outputs)} labels={outputNames} />
      <OpCounts state={state} graph={graph} rows={rows} />
    </>
  );
}

export function ScopeOverview({ state, scope }: { state: ExplorerState; scope: Scope }) {
  const shown = state.shown.value;
  const graph = shown.graphOf(state.side.value);
  const inGraph = (rows: number[]) =>
    rows.map((row) => shown.rowIn(graph, row)).filter((r) => r >= 0);
  const places = (rows: number[]) => inGraph(rows).map((row) => ({ graph, row }));
  const rows = useMemo(() => inGraph(scope.rows), [shown, graph, scope]);
  const wholeScope = useMemo(() => {
    const { groups, columns } = shown.scene.graphs[graph];
    const paths: string[] = [];
    for (const { label, parent } of groups) paths.push(`${paths[parent] ?? ""}/${label}`);
    const isInside = (group: number) => `${paths[group]}/`.startsWith(`${scope.path}/`);
    return columns.group.flatMap((group, row) => (isInside(group) ? row : []));
  }, [shown, graph, scope]);
  return (
    <>
      <header class="iv-heading">
        <strong>
          {scope.part ? `Part ${scope.part.index} of ${scope.part.count} of a scope` : "Scope"}
        </strong>
        <span class="iv-name">{scope.path}</span>
      </header>
      <Totals state={state} graph={graph} rows={rows} />
      {scope.part && (
        <Section title="The whole scope">
          <Figures state={state} graph={graph} rows={wholeScope} />
        </Section>
      )}
      <Links state={state} title="Inputs" places={places(scope.inputs)} />
      <Links state={state} title="Outputs" places={places(scope.outputs)} />
      <OpCounts state={state} graph={graph} rows={rows} />
    </>
  );
}

interface RowsProps {
  state: ExplorerState;
  graph: number;
  rows: number[];
}

function Totals(props: RowsProps) {
  return (
    <div class="iv-section">
      <Figures {...props} />
    </div>
  );
}

function Figures({ state, graph, rows }: RowsProps) {
  const cost = costOf(state, graph);
  const { columns } = state.shown.value.scene.graphs[graph];
  const counted = opsAmong(rows, columns);
  const ops = rows.filter((row) => columns.kind[row] === "op");
  const total = (column: (number | null)[]) =>
    ops.reduce((sum, row) => sum + (column[row] ?? 0), 0);
  const unknown = ops.filter((row) => cost.flops[row] === null).length;
  const figures = [
    ["Nodes", formatCount(counted.length)],
    ["Dynamic", formatCount(counted.filter((row) => columns.dynamic[row]).length)],
    ["Weights", formatQuantity(total(cost.parameterBytes), "B")],
    ["FLOPs", (unknown > 0 ? "≥ " : "") + formatQuantity(total(cost.flops), "")],
  ];
  const dims = formatDims(cost.dims);
  return (
    <>
      <div class="iv-figures">
        {figures.map(([label, value]) => (
          <div key={label}>
            <div class="iv-term">{label}</div>
            <div class="iv-definition">{value}</div>
          </div>
        ))}
      </div>
      {dims && <span class="iv-footnote">FLOPs at {dims}</span>}
      {unknown > 0 && (
        <span class="iv-caution">
          The FLOPs leave out {plural(unknown, "node")}
          {cost.needsRun ? ", until inputs tell their shapes." : " of unknown cost."}
        </span>
      )}
    </>
  );
}

function OpCounts({ state, graph, rows }: RowsProps) {
  const { columns } = state.shown.value.scene.graphs[graph];
  const { op } = columns;
  const counts = useMemo(() => {
    const tally = new Map<string, number>();
    for (const row of opsAmong(rows, columns)) tally.set(op[row], (tally.get(op[row]) ?? 0) + 1);
    return [...tally].sort(([, one], [, other]) => other - one).slice(0, MOST_OPS);
  }, [columns, rows]);
  return (
    <Section title="Most used ops">
      {counts.map(([name, count]) => (
        <button
          key={name}
          type="button"
          class="iv-row iv-tally"
          title="Search for it"
          onClick={() => {
            state.query.value = name;
          }}
        >
          <span class="iv-clip">{name}</span>
          <span class="iv-meter">
            <span style={{ width: `${(100 * count) / counts[0][1]}%` }} />
          </span>
          <span class="iv-muted">{formatCount(count)}</span>
        </button>
      ))}
    </Section>
  );
}
