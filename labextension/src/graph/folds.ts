import type { Block, Item } from "./blocks";
import type { Graph } from "./graph";
import type { Scope } from "./scopes";
import type { Row, SavedFolds } from "./types";

/** Fewer unchanged boxes than this take no more room than their fold would. */
const SHORTEST_STRETCH = 3;

/** Which blocks are folded. Scopes are remembered by key, so folds outlive the data. */
export class Folds {
  #depth = Infinity;
  #chosen = new Map<string, boolean>();
  #openedRows = new Set<Row>();

  get saved(): SavedFolds {
    const depth = Number.isFinite(this.#depth) ? this.#depth : null;
    return { depth, chosen: [...this.#chosen], openedRows: [...this.#openedRows] };
  }

  set saved({ depth, chosen, openedRows }: SavedFolds) {
    this.#depth = depth ?? Infinity;
    this.#chosen = new Map(chosen);
    this.#openedRows = new Set(openedRows);
  }

  isFolded({ scope }: Block): boolean {
    if (!scope) return true;
    const byDefault = scope.kind === "unused" || scope.lineage.length > this.#depth;
    return this.#chosen.get(scope.key) ?? byDefault;
  }

  set(block: Block, folded: boolean): void {
    if (block.scope) this.#chosen.set(block.scope.key, folded);
    else for (const row of block.rows) this.#openedRows.add(row);
  }

  /** Keeps a row, which lies in these scopes, out of every fold. */
  expose(row: Row, scopes: readonly Scope[]): void {
    this.#openedRows.add(row);
    for (const { key } of scopes) this.#chosen.set(key, false);
  }

  foldToDepth(depth: number): void {
    this.#depth = depth;
    this.#chosen.clear();
  }

  refoldStretches(): void {
    this.#openedRows.clear();
  }

  /** Returns a function that wraps each run of items far from any change in one block. */
  stretchFolder(graph: Graph): (items: Item[]) => Item[] {
    const inView = new Uint8Array(graph.size);
    const changed = (row: Row) =>
      graph.stateOf(row) !== "same" ||
      graph.slotsOf(row).some((slot) => graph.stateOfSlot(slot) !== "same");
    for (const row of graph.order) {
      if (!changed(row)) continue;
      for (const near of [row, ...graph.operandsOf(row), ...graph.usersOf(row)]) inView[near] = 1;
    }
    // A diff without changes has nothing to make room for.
    if (!inView.includes(1)) return (items) => items;
    for (const row of this.#openedRows) inView[row] = 1;

    const rowsOf = (item: Item) => (typeof item === "number" ? [item] : item.rows);
    const isQuiet = (item: Item) =>
      rowsOf(item).every((row) => !inView[row]) &&
      (typeof item !== "number" || graph.data.kind[item] === "op");
    return (items) => {
      const runs: Item[][] = [[]];
      for (const item of items) {
        if (isQuiet(item)) runs[runs.length - 1].push(item);
        else runs.push([item], []);
      }
      return runs.flatMap((run, index) => {
        const rows = index % 2 === 0 ? run.flatMap(rowsOf) : [];
        return rows.length >= SHORTEST_STRETCH ? [{ scope: null, rows }] : run;
      });
    };
  }
}
