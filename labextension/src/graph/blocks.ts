import { stronglyConnected } from "./components";
import type { Graph } from "./graph";
import type { Scope, Scopes } from "./scopes";
import type { Row } from "./types";

/** Rows that can be drawn as one box, because no path leaves them and comes back. */
export interface Block {
  /** Null for the whole graph, and for a stretch that a diff left unchanged. */
  scope: Scope | null;
  /** In topological order. */
  rows: Row[];
  /** Its place among the parts of its scope, and among its siblings with the same ops. */
  part?: Ordinal;
  repeat?: Ordinal;
}

export type Ordinal = { index: number; count: number };
export type Item = Row | Block;

/**
 * What lies directly in a block, in topological order. A scope that the data flow leaves and
 * enters again is split into several blocks.
 */
export function itemsOf(block: Block, graph: Graph, scopes: Scopes): Item[] {
  const depth = block.scope?.lineage.length ?? 0;
  const childScope = (row: Row) => scopes.around(row)?.lineage[depth];
  if (!block.rows.some(childScope)) return block.rows;

  const members = new Map<Scope | Row, Row[]>();
  for (const row of block.rows) append(members, childScope(row) ?? row, row);
  const lastPosition = (rows: Row[]) => graph.position[rows[rows.length - 1]];
  const units = [...members.values()].sort((a, b) => lastPosition(a) - lastPosition(b));
  const unitOf = new Map<Row, number>();
  units.forEach((rows, unit) => {
    for (const row of rows) unitOf.set(row, unit);
  });
  const predecessors = units.map((rows, unit) => {
    const others: number[] = [];
    for (const row of rows) {
      for (const operand of earlierOperands(graph, row)) {
        const other = unitOf.get(operand) ?? unit;
        if (other !== unit) others.push(other);
      }
    }
    return others;
  });

  const items = stronglyConnected(predecessors)
    .flatMap((cycle) =>
      cycle.length > 1
        ? untangle(
            cycle.map((u) => units[u]),
            graph,
          )
        : [units[cycle[0]]],
    )
    .map((rows): Item => {
      const scope = childScope(rows[0]);
      return scope && (rows.length > 1 || scope.kind !== "scope") ? { scope, rows } : rows[0];
    });
  const blocks = items.filter((item) => typeof item !== "number");
  numberAlike(blocks, "part", (inner) => inner.scope);
  numberAlike(
    blocks.filter((inner) => !inner.part),
    "repeat",
    (inner) =>
      inner.rows
        .map((row) => graph.data.op[row])
        .sort()
        .join(),
  );
  return items;
}

function earlierOperands(graph: Graph, row: Row): Row[] {
  return graph.operandsOf(row).filter((operand) => graph.position[operand] < graph.position[row]);
}

/** Cuts units that depend on each other into pieces that do not, each as long as it can be. */
function untangle(units: Row[][], graph: Graph): Row[][] {
  const byPosition = (a: Row, b: Row) => graph.position[a] - graph.position[b];
  const unitOf = new Map(units.flatMap((rows) => rows.map((row) => [row, rows] as const)));
  const rows = units.flat().sort(byPosition);
  const waitingFor = new Map<Row, number>();
  const ready = new Map<Row[], Row[]>();
  for (const [row, unit] of unitOf) {
    const count = earlierOperands(graph, row).filter((operand) => unitOf.has(operand)).length;
    waitingFor.set(row, count);
    if (count === 0) append(ready, unit, row);
  }

  const pieces: Row[][] = [];
  for (const first of rows) {
    if (!waitingFor.has(first)) continue;
    const unit = unitOf.get(first) as Row[];
    const piece = ready.get(unit) as Row[];
    for (const row of piece) {
      waitingFor.delete(row);
      for (const user of graph.usersOf(row)) {
        const count = waitingFor.get(user);
        if (count === undefined || byPosition(row, user) >= 0) continue;
        waitingFor.set(user, count - 1);
        if (count === 1) append(ready, unitOf.get(user) as Row[], user);
      }
    }
    ready.delete(unit);
    pieces.push(piece.sort(byPosition));
  }
  return pieces;
}

function numberAlike(blocks: Block[], field: "part" | "repeat", key: (b: Block) => unknown): void {
  if (blocks.length < 2) return;
  const alike = new Map<unknown, Block[]>();
  for (const block of blocks) append(alike, key(block), block);
  for (const set of alike.values()) {
    set.forEach((block, index) => {
      if (set.length > 1) block[field] = { index: index + 1, count: set.length };
    });
  }
}

function append<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}
