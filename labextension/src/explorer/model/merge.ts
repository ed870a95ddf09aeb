/** The two graphs of a diff as one. */
import type { DiffColumns, DiffState, GraphData, Group, Row } from "../../graph/types";
import type { Columns, Graph, Scene } from "./scene";

export interface Merged {
  data: GraphData & Columns;
  /** For each of the scene's graphs: each merged row's row there, or -1. */
  sourceRow: number[][];
  /** For each of the scene's graphs: each of its rows' merged row. */
  mergedRow: Row[][];
}

type Versions = Pick<Scene, "graphs" | "pairs" | "versions">;

export function mergeScene({ graphs, pairs, versions }: Versions): Merged {
  if (versions) {
    const { data, ...rows } = mergeScene({ graphs: versions.map((at) => graphs[at]), pairs });
    const spread = (sides: number[][]) => graphs.map((_, at) => sides[versions.indexOf(at)] ?? []);
    return { data, sourceRow: spread(rows.sourceRow), mergedRow: spread(rows.mergedRow) };
  }
  if (pairs) return mergeDiff(graphs[0], graphs[1], pairs);
  const [{ columns, operandStart, operands, outputs, outputNames, bindings, groups }] = graphs;
  const same = [columns.id.map((_, row) => row)];
  return {
    data: { ...columns, operandStart, operands, outputs, outputNames, bindings, groups },
    sourceRow: same,
    mergedRow: same,
  };
}

export function operandsOf(graph: Pick<GraphData, "operandStart" | "operands">, row: Row): Row[] {
  const start = graph.operandStart[row];
  const length = graph.operandStart[row + 1] - start;
  return Array.from({ length }, (_, at) => graph.operands[start + at]);
}

function mergeDiff(before: Graph, after: Graph, pairs: NonNullable<Scene["pairs"]>): Merged {
  const newOf = before.columns.id.map(() => -1);
  const oldOf = after.columns.id.map(() => -1);
  const stateOf = after.columns.id.map((): DiffState => "added");
  for (const [old, row, state] of pairs) {
    [newOf[old], oldOf[row], stateOf[row]] = [row, old, state];
  }

  const [oldRow, newRow] = interleave(newOf, oldOf);
  const [fromOld, fromNew]: Row[][] = [[], []];
  newRow.forEach((row, merged) => {
    if (row >= 0) fromNew[row] = merged;
    else fromOld[oldRow[merged]] = merged;
  });
  newOf.forEach((row, old) => {
    if (row >= 0) fromOld[old] = fromNew[row];
  });

  const pick = <T>(olds: readonly T[], news: readonly T[]) =>
    newRow.map((row, merged) => (row >= 0 ? news[row] : olds[oldRow[merged]]));
  const names = Object.keys(after.columns) as (keyof Columns)[];
  const columns = Object.fromEntries(
    names.map((name) => [name, pick<unknown>(before.columns[name], after.columns[name])]),
  ) as unknown as Columns;
  const { groups, oldGroup } = mergeGroups(before.groups, after.groups);
  columns.group = pick(
    before.columns.group.map((group) => oldGroup[group] ?? -1),
    after.columns.group,
  );

  const operandStart = [0];
  const operands: Row[] = [];
  const operandState: DiffColumns["operandState"][number][] = [];
  const paired = new Set(pairs.map(([old, row]) => `${old} ${row}`));
  const sources = (graph: Graph, row: number) => (row < 0 ? [] : operandsOf(graph, row));
  newRow.forEach((row, merged) => {
    const current = sources(after, row);
    const news = current.map((operand) => fromNew[operand] ?? -1);
    // A constant that only the old version shares has several partners: take the one used here.
    const olds = sources(before, oldRow[merged]).map((old, at) =>
      paired.has(`${old} ${current[at]}`) ? news[at] : (fromOld[old] ?? -1),
    );
    const [had, has] = [new Set(olds), new Set(news)];
    for (const operand of news) {
      operands.push(operand);
      operandState.push(had.has(operand) ? "same" : "added");
    }
    for (const operand of olds.filter((old) => !has.has(old))) {
      operands.push(operand);
      operandState.push("removed");
    }
    operandStart.push(operands.length);
  });

  const oldColumn = <K extends "id" | "type" | "op" | "detail">(name: K) =>
    oldRow.map((old, merged) => before.columns[name][old] ?? columns[name][merged]) as Columns[K];
  const diff: DiffColumns = {
    state: newRow.map((row) => stateOf[row] ?? "removed"),
    operandState,
    before: {
      id: oldColumn("id"),
      type: oldColumn("type"),
      op: oldColumn("op"),
      // Where an op became a constant, its attributes do not compare with the value.
      detail: oldColumn("detail").map((detail, merged) =>
        before.columns.kind[oldRow[merged]] === "op" && columns.kind[merged] === "constant"
          ? columns.detail[merged]
          : detail,
      ),
    },
  };
  const bindings = [before, after].flatMap((graph, side) => {
    const rows = side === 0 ? fromOld : fromNew;
    return graph.bindings.map(({ call, argument, parameter }) => ({
      call: rows[call],
      argument: rows[argument],
      parameter: rows[parameter],
    }));
  });
  const named = new Map(after.outputs.map((row, at) => [fromNew[row], after.outputNames[at]]));
  before.outputs.forEach((old, at) => {
    if (newOf[old] < 0) named.set(fromOld[old], before.outputNames[at]);
  });
  const [outputs, outputNames] = [[...named.keys()], [...named.values()]];
  return {
    data: { ...columns, operandStart, operands, outputs, outputNames, bindings, groups, diff },
    sourceRow: [oldRow, newRow],
    mergedRow: [fromOld, fromNew],
  };
}

/** Keeps the new order, and puts each run of removed rows ahead of the survivor that followed it. */
function interleave(newOf: number[], oldOf: number[]): [oldRow: number[], newRow: number[]] {
  const removedAhead = new Map<number, number[]>();
  let run: number[] = [];
  newOf.forEach((row, old) => {
    if (row < 0) run.push(old);
    else if (run.length > 0) {
      removedAhead.set(row, (removedAhead.get(row) ?? []).concat(run));
      run = [];
    }
  });
  const order = oldOf
    .flatMap((old, row) => [...(removedAhead.get(row) ?? []).map((gone) => [gone, -1]), [old, row]])
    .concat(run.map((gone) => [gone, -1]));
  return [order.map(([old]) => old), order.map(([, row]) => row)];
}

/** The new groups, then the old ones that have no namesake among them. */
function mergeGroups(olds: Group[], news: Group[]): { groups: Group[]; oldGroup: number[] } {
  const key = (group: Group) => `${group.parent} ${group.kind} ${group.label}`;
  const groups = [...news];
  const indexOf = new Map(news.map((group, index) => [key(group), index]));
  const oldGroup: number[] = [];
  for (const old of olds) {
    const group = { ...old, parent: oldGroup[old.parent] ?? -1 };
    const index = indexOf.get(key(group)) ?? groups.push(group) - 1;
    oldGroup.push(index);
  }
  return { groups, oldGroup };
}
