import { batch, computed, type Signal, signal } from "@preact/signals";
import type { Row } from "../../graph/types";
import type { Connection } from "../connection";
import type { Scene } from "../model/scene";
import type { Shown, Side } from "../model/shown";
import type { Finding, Measure, Occasion, Verdict } from "./model";
import { type Sighting, Stops, stopOf } from "./stops";

/** The part of an explorer that stepping through a trace reads and moves. */
interface Stage {
  readonly connection: Connection;
  readonly shown: Signal<Shown>;
  readonly selection: Signal<readonly Row[]>;
  readonly side: Signal<Side>;
  show(scene: Scene, previous: (shown: Shown, row: Row) => Row): void;
  goTo(row: Row): void;
}

/** What the panels share about a trace or a comparison. */
export class DebugState {
  /** The scene to open with. */
  readonly scene: Scene;
  readonly stops: Stops;
  readonly stop: Signal<number>;
  /** The scene's own comparison, or that of a trace once it is checked. */
  readonly verdict: Signal<Verdict | null>;
  readonly measure = signal<Measure>({ part: "made", metric: "relative" });
  /** Which tensor of a pair is previewed. */
  readonly tensor = signal<"reference" | "own" | "difference">("difference");
  /** The run that a node in a loop or function is first shown on: the last one looked at. */
  occasion: Occasion | null = null;
  /** Grows with each jump to a fault, which takes its node back to the fault's run. */
  readonly jumps = signal(0);
  /** The verdict, while the graph that it is about is shown. */
  readonly shownVerdict = computed(() => {
    const verdict = this.verdict.value;
    return stopOf(verdict?.step) === this.stop.value ? verdict : null;
  });
  readonly #explorer: Stage;
  /** Where the user last chose the selection, so that it outlasts the stops that lack its nodes. */
  #chosen: { stop: number; nodes: Sighting[]; rows: readonly Row[] } | null = null;

  constructor(explorer: Stage, scene: Scene) {
    this.#explorer = explorer;
    this.stops = new Stops(scene, scene.trace?.steps ?? []);
    const shared = explorer.connection.step;
    this.stop = signal(stopOf(shared ? shared.get() : scene.trace?.open));
    this.verdict = signal(scene.verdict ?? null);
    this.occasion = (scene.finding ?? scene.verdict?.first)?.at ?? null;
    this.scene = scene.trace ? this.stops.sceneAt(this.stop.value) : scene;
  }

  /** The node that a row of the stop on screen stands for. */
  sighting(row: Row): Sighting {
    return this.#sightingIn(this.#explorer.shown.value, this.stop.value, row);
  }

  /** Shows another stop, keeping the camera and the selection. */
  goToStop(stop: number): void {
    const [explorer, from] = [this.#explorer, this.stop.value];
    if (stop === from || !(stop in this.stops.list)) return;
    const [old, rows] = [explorer.shown.value, explorer.selection.value];
    const chosen =
      this.#chosen?.rows === rows
        ? this.#chosen
        : { stop: from, nodes: rows.map((row) => this.sighting(row)) };
    batch(() => {
      this.stop.value = stop;
      explorer.show(this.stops.sceneAt(stop), (shown, row) =>
        rowOf(old, this.stops.follow(this.#sightingIn(shown, stop, row), stop, from)),
      );
      const kept = chosen.nodes
        .map((node) => rowOf(explorer.shown.value, this.stops.follow(node, chosen.stop, stop)))
        .filter((row) => row >= 0);
      explorer.selection.value = kept;
      this.#chosen = { ...chosen, rows: kept };
      // Within the batch, so that the host hears of the step before the selection's new IDs.
      explorer.connection.step?.set(stop === 0 ? null : stop - 1);
    });
  }

  /** Goes to the pass and the node where the numbers first go wrong, if they do. */
  goToDivergence(): void {
    const verdict = this.verdict.value;
    if (verdict?.first) this.goToFinding(verdict.first, verdict);
  }

  /** Goes to one run of a node, and in a trace to its step. */
  goToFinding(
    { row, at }: Pick<Finding, "row" | "at">,
    { graph, step }: Pick<Verdict, "graph" | "step">,
  ): void {
    const explorer = this.#explorer;
    if (step !== undefined) this.goToStop(stopOf(step));
    this.occasion = at;
    this.jumps.value++;
    explorer.side.value = "merged";
    explorer.goTo(explorer.shown.value.rowAt({ graph, row }));
  }

  #sightingIn(shown: Shown, stop: number, row: Row): Sighting {
    return this.stops.sighting(
      stop,
      shown.rowIn(shown.earlier, row),
      shown.rowIn(shown.latest, row),
    );
  }
}

function rowOf(shown: Shown, node: Sighting | null): Row {
  if (!node) return -1;
  if (node.now >= 0) return shown.rowAt({ graph: shown.latest, row: node.now });
  return shown.rowAt({ graph: shown.earlier, row: node.old });
}
