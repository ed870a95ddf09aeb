import { batch, computed, type Signal, signal } from "@preact/signals";
import type { GraphEvents, GraphState, GraphView, Row } from "../graph/types";
import { Client } from "./client";
import { type Against, type Connection, pieceConnection } from "./connection";
import { DebugState } from "./debug/state";
import type { Coloring } from "./model/overlays";
import type { Cost, Scene } from "./model/scene";
import { search } from "./model/search";
import { type Place, Shown, type Side } from "./model/shown";
import { storageKey, Work } from "./work";

export type Scope = Parameters<NonNullable<GraphEvents["onSelectGroup"]>>[0];
export type Panes = "graph" | "text" | "both";
export type Popover = "inputs" | "compare" | "view" | "help";
export type ViewOptions = Pick<
  GraphState,
  "shapeArithmetic" | "scopes" | "neighbourhood" | "foldUnchanged"
>;

/** What the panels of one explorer share. */
export class ExplorerState {
  readonly connection: Connection;
  readonly client: Client;
  readonly shown: Signal<Shown>;
  readonly debug: DebugState;
  readonly work: Work;
  /** For the graph view: each row's row in the scene shown before this one, or -1. */
  previousRow: Row[] | undefined;
  /** Set while the graph pane is mounted. */
  view: GraphView | null = null;
  /** The overlay on screen, with its legend. */
  coloring: Coloring | null = null;

  readonly selection = signal<readonly Row[]>([]);
  readonly cuts = signal<readonly Row[]>([]);
  /** The scope whose outputs and inputs are the selection and the cuts. */
  readonly scope = signal<Scope | null>(null);
  readonly side = signal<Side>("merged");
  readonly options = signal<Partial<ViewOptions>>({});
  readonly panes = signal<Panes>("graph");
  readonly popover = signal<Popover | null>(null);
  readonly wideInspector = signal(false);
  /** The cost of the graph on screen, once Python has worked it out for the current inputs. */
  readonly cost = signal<(Cost & { graph: number }) | null>(null);
  readonly isCosting = signal(false);
  readonly query = signal("");
  /** The key of the chosen overlay, or "". */
  readonly overlayKey: Signal<string>;
  /** The rows of a pattern's match or a chain of causes. A search hides them. */
  readonly marked = signal<readonly Row[]>([]);
  /** An extracted piece that is open in front of this explorer. */
  readonly piece = signal<{ connection: Connection; close(): void } | null>(null);

  readonly found = computed(() => search(this.shown.value, this.side.value, this.query.value));
  readonly highlights = computed(() =>
    this.query.value.trim() ? this.found.value : this.marked.value,
  );
  /** The expression that the inspector describes: the last one selected. */
  readonly inspected = computed((): Place | null => {
    const row = this.selection.value.at(-1);
    return row === undefined ? null : this.shown.value.place(row, this.side.value);
  });

  constructor(connection: Connection, scene: Scene) {
    this.connection = connection;
    this.client = new Client(connection, (request) => {
      if (request.type === "against") this.work.remember({ against: request });
      if (["load", "sample"].includes(request.type)) this.work.remember({ inputs: request });
    });
    this.debug = new DebugState(this, scene);
    this.shown = signal(new Shown(this.debug.scene));
    this.overlayKey = signal(scene.overlays.length > 0 ? "custom:0" : scene.verdict ? "error" : "");
    // Each step would fold other stretches, and the picture must hold still from step to step.
    if (scene.trace) this.setOptions({ foldUnchanged: false });

    const { selection, cuts, scope, side, options, overlayKey, debug } = this;
    this.work = new Work(
      {
        tracked: { selection, cuts, scope, side, options, overlayKey },
        stop: debug.stop,
        goToStop: (stop) => debug.goToStop(stop),
        restore: (vantage) => void this.view?.restore(vantage),
      },
      connection.name && storageKey(connection.name, scene),
    );
    // A trace has to be checked again before it has errors to show.
    if (overlayKey.value === "error" && !scene.verdict) overlayKey.value = "";
    if (connection.document) this.#setUpKernel();
  }

  /** A tab gets a new kernel with each reload or rename. */
  #setUpKernel(): void {
    const { inputs, against } = this.work.setup;
    if (inputs) this.client.request(inputs, () => {});
    const wish = this.connection.against;
    if (wish && against) wish.value ??= against as Against;
  }

  dispose(): void {
    this.work.dispose();
    this.client.dispose();
  }

  select(rows: readonly Row[]): void {
    batch(() => {
      this.scope.value = null;
      this.selection.value = rows;
    });
  }

  selectScope(scope: Scope): void {
    const { kind } = this.shown.value.data;
    batch(() => {
      this.scope.value = scope;
      this.selection.value = scope.outputs;
      this.cuts.value = scope.inputs.filter((row) => kind[row] === "op");
    });
  }

  /** Selects a row and brings it into view. */
  goTo(row: Row): void {
    this.select([row]);
    void this.view?.reveal(row);
  }

  toggleCut(row: Row): void {
    this.cuts.value = toggled(this.cuts.value, row);
  }

  setOptions(change: Partial<ViewOptions>): void {
    this.options.value = { ...this.options.value, ...change };
  }

  /** Shows a scene that Python serves under the number `piece`, in front of this one. */
  openPiece(piece: number, scene: DataView, name?: string): void {
    const close = () => {
      this.client.notify({ type: "close", piece });
      this.piece.value = null;
      this.work.remember({ against: undefined });
    };
    const connection = { ...pieceConnection(this.connection, piece, scene), name };
    this.piece.value = { connection, close };
  }

  togglePopover(popover: Popover): void {
    this.popover.value = this.popover.value === popover ? null : popover;
  }

  /**
   * Swaps the scene, keeping the camera. `previous` gives, for a row of the new one, its row in
   * the old one or -1, which also carries the selection over.
   */
  show(scene: Scene, previous?: (shown: Shown, row: Row) => Row): void {
    const shown = new Shown(scene);
    const previousRow = previous && shown.rows.map((row) => previous(shown, row));
    const carried = (rows: readonly Row[]) =>
      rows.map((row) => previousRow?.indexOf(row) ?? -1).filter((row) => row >= 0);
    batch(() => {
      this.previousRow = previousRow;
      this.shown.value = shown;
      this.selection.value = carried(this.selection.value);
      this.cuts.value = carried(this.cuts.value);
      this.scope.value = null;
      this.marked.value = [];
    });
  }

  /** Keeps the selection and the cuts equal to the host's. Returns the function that stops it. */
  share({ selection, cuts }: NonNullable<Connection["shared"]>): () => void {
    const link = (own: Signal<readonly Row[]>, shared: Signal<readonly number[]>) => {
      const ids = () => this.shown.peek().ids(own.peek());
      const agree = () => String(ids()) === String(shared.peek());
      const read = shared.subscribe((wanted) => {
        if (agree()) return;
        const rows = this.shown.peek().rowsOfIds(wanted);
        if (own === this.cuts) own.value = rows;
        else {
          this.select(rows);
          if (rows.length > 0) void this.view?.reveal(rows[rows.length - 1]);
        }
      });
      const write = own.subscribe(() => {
        if (!agree()) shared.value = ids();
      });
      return [read, write];
    };
    const stops = [...link(this.selection, selection), ...link(this.cuts, cuts)];
    return () => {
      for (const stop of stops) stop();
    };
  }
}

export const toggled = (rows: readonly Row[], row: Row): Row[] =>
  rows.includes(row) ? rows.filter((other) => other !== row) : [...rows, row];

/** The position `by` steps from `current` in a ring of `count`. From -1 it enters at either end. */
export const stepped = (current: number, by: 1 | -1, count: number): number =>
  current < 0 ? (by > 0 ? 0 : count - 1) : (current + by + count) % count;
