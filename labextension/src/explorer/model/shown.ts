import type { DiffState, GraphState, Row } from "../../graph/types";
import { type Merged, mergeScene, operandsOf } from "./merge";
import type { Graph, Scene } from "./scene";

export type Side = GraphState["diffSide"];

/** An expression as Python knows it: which of the scene's graphs, and its row there. */
export interface Place {
  graph: number;
  row: number;
}

/** A scene as the rows that are drawn, and the way back from a row to its graph. */
export class Shown {
  readonly scene: Scene;
  readonly data: Merged["data"];
  /** The index of the graph that IDs refer to: the only one, or the new one of a diff. */
  readonly latest: number;
  /** The index of the old graph of a diff. */
  readonly earlier: number;
  readonly #merged: Merged;
  readonly #users = new Map<Graph, number[][]>();

  constructor(scene: Scene) {
    this.scene = scene;
    this.#merged = mergeScene(scene);
    this.data = this.#merged.data;
    [this.earlier, this.latest] = scene.versions ?? [0, scene.graphs.length - 1];
  }

  get rows(): Row[] {
    return this.data.id.map((_, row) => row);
  }

  /** The index of the graph that `side` prefers. */
  graphOf(side: Side): number {
    return side === "before" ? this.earlier : this.latest;
  }

  /** The row's row in one of the scene's graphs, or -1. */
  rowIn(graph: number, row: Row): number {
    return this.#merged.sourceRow[graph][row] ?? -1;
  }

  /** The row in the version that `side` prefers, or else in the version that has it. */
  place(row: Row, side: Side): Place {
    const preferred = this.graphOf(side);
    const other = preferred === this.latest ? this.earlier : this.latest;
    const graph = this.rowIn(preferred, row) >= 0 ? preferred : other;
    return { graph, row: this.rowIn(graph, row) };
  }

  rowAt({ graph, row }: Place): Row {
    return this.#merged.mergedRow[graph][row];
  }

  isVisible(row: Row, side: Side): boolean {
    return side === "merged" || this.rowIn(this.graphOf(side), row) >= 0;
  }

  diffState(row: Row): DiffState {
    return this.data.diff?.state[row] ?? "same";
  }

  /** Such as `%12`. In a merged diff, an old version's number may be another's by now. */
  badge({ graph, row }: Place, side: Side): string {
    const isOld = side === "merged" && graph !== this.latest;
    return `${isOld ? "old " : ""}%${this.scene.graphs[graph].columns.id[row]}`;
  }

  /** The IDs of those rows that belong to the graph's own function. */
  ids(rows: readonly Row[], graph = this.latest): number[] {
    const { ownRows } = this.scene.graphs[graph];
    return rows.map((row) => this.rowIn(graph, row)).filter((id) => id >= 0 && id < ownRows);
  }

  rowsOfIds(ids: readonly number[], graph = this.latest): Row[] {
    return ids.map((row) => this.rowAt({ graph, row })).filter((row) => row !== undefined);
  }

  /** Places of the operands, in order. An omitted one has the row -1. */
  operands({ graph, row }: Place): Place[] {
    return operandsOf(this.scene.graphs[graph], row).map((operand) => ({ graph, row: operand }));
  }

  users({ graph, row }: Place): Place[] {
    const source = this.scene.graphs[graph];
    const users = this.#users.get(source) ?? findUsers(source);
    this.#users.set(source, users);
    return users[row].map((user) => ({ graph, row: user }));
  }
}

function findUsers(graph: Graph): number[][] {
  const users = graph.columns.id.map((): number[] => []);
  users.forEach((_, row) => {
    for (const operand of new Set(operandsOf(graph, row))) users[operand]?.push(row);
  });
  return users;
}
