import { LayoutWorker } from "../layout/client";
import type { Block } from "./blocks";
import type { Pose } from "./camera";
import { arrangementFor } from "./continuity";
import { type Controlled, Controls } from "./controls";
import { Folds } from "./folds";
import { openingPose, poseKeepingBlock, poseKeepingPlace } from "./framing";
import { existsOn, Graph } from "./graph";
import type { Look } from "./look";
import { canvasTextWidth, measureScene } from "./measure";
import { pairRows } from "./pairing";
import { Picture } from "./picture";
import { buildScene, foldToOutline } from "./scene";
import { union } from "./spatial";
import { Stage } from "./stage";
import { INITIAL_STATE, structureOf } from "./state";
import type { Column, GraphData, GraphEvents, GraphState, GraphView, Row, Vantage } from "./types";

export function createGraphView(host: HTMLElement, events: GraphEvents = {}): GraphView {
  return new View(host, events);
}

/** Turns data and state into a picture on the stage, and keeps the user's place as they change. */
class View implements Controlled {
  readonly #stage: Stage;
  readonly #worker = new LayoutWorker();
  readonly #folds = new Folds();
  #state = INITIAL_STATE;
  #graph: Graph | null = null;
  /** Each row's counterpart in the picture on screen, while that is of older data. */
  #shownRows: Column<Row> | null = null;
  readonly #shownRowOf = (row: Row): Row => (this.#shownRows ? this.#shownRows[row] : row);
  #shownStructure = "";
  /** Where the camera goes with the next layout, if not to the same place. */
  #wantedPose: Pose | null = null;
  #latest: Promise<void> = Promise.resolve();
  #disposed = false;

  constructor(
    host: HTMLElement,
    private readonly events: GraphEvents,
  ) {
    this.#stage = new Stage(host, () => {
      const { x, y, zoom } = this.#stage.camera;
      if (!this.#stage.root.ariaBusy)
        events.onVantage?.({ folds: this.#folds.saved, pose: { x, y, zoom } });
    });
    new Controls(this, this.#stage, events);
  }

  get state(): GraphState {
    return this.#state;
  }

  get look(): Look | null {
    const { look } = this.#stage;
    return look?.picture.scene.graph === this.#graph ? look : null;
  }

  async setData(
    data: GraphData,
    { previousRow, vantage, folded }: Parameters<GraphView["setData"]>[1] = {},
  ) {
    const graph = new Graph(data);
    if (this.#graph) this.#carryOver(previousRow ?? pairRows(this.#graph.data, data));
    this.#graph = graph;
    this.#folds.refoldStretches();
    if (vantage) [this.#folds.saved, this.#wantedPose] = [vantage.folds, vantage.pose];
    else if (folded) foldToOutline(graph, this.#state, this.#folds);
    this.#rebuild();
    await this.#settled();
  }

  async restore({ folds, pose }: Vantage): Promise<void> {
    if (JSON.stringify(folds) === JSON.stringify(this.#folds.saved) && !this.#stage.root.ariaBusy) {
      this.#stage.camera.glideTo(pose);
      return;
    }
    [this.#folds.saved, this.#wantedPose] = [folds, pose];
    this.#rebuild();
    await this.#settled();
  }

  update(change: Partial<GraphState>): void {
    const before = this.#state;
    this.#state = { ...before, ...change };
    if (before.foldUnchanged !== this.#state.foldUnchanged) this.#folds.refoldStretches();
    if (structureOf(before) !== structureOf(this.#state)) this.#rebuild();
    else if (this.look) this.#stage.show(this.look.picture, this.#state);
  }

  async reveal(row: Row): Promise<void> {
    const graph = this.#graph;
    await this.#settled();
    if (graph !== this.#graph || !graph?.has(row) || !this.look) return;
    const { scene } = this.look.picture;
    const { shapeArithmetic, neighbourhood, diffSide } = this.#state;
    const holder = graph.data.kind[row] === "constant" ? (graph.usersOf(row)[0] ?? row) : row;
    if (!existsOn(diffSide, graph.stateOf(row))) this.#changeOwnState({ diffSide: "merged" });
    if (scene.nodes[scene.nodeOfRow[row]]?.kind !== "expr") {
      this.#folds.expose(holder, scene.scopes.around(holder)?.lineage ?? []);
      if (scene.nodeOfRow[row] < 0) {
        const hidden = shapeArithmetic === "hide" && graph.data.shapeArithmetic?.[holder];
        this.#changeOwnState({
          shapeArithmetic: hidden ? "dim" : shapeArithmetic,
          neighbourhood: neighbourhood && { ...neighbourhood, rows: [holder] },
        });
      }
      this.#rebuild();
      await this.#settled();
    }
    const rect = graph === this.#graph && this.look?.picture.rectOfRow(row);
    if (rect) this.#stage.camera.glideTo(this.#stage.camera.centring(rect));
    await this.#stage.still();
  }

  fit(rows?: readonly Row[]): void {
    const picture = this.look?.picture;
    const rects = picture
      ? (rows?.flatMap((row) => picture.rectOfRow(row) ?? []) ?? [picture.bounds])
      : [];
    if (rects.length > 0)
      this.#stage.camera.glideTo(this.#stage.camera.fitting(rects.reduce(union)));
  }

  zoomBy(factor: number): void {
    this.#stage.camera.zoomBy(factor);
  }

  foldToDepth(depth: number): void {
    this.events.onFold?.();
    this.#folds.foldToDepth(depth);
    this.#rebuild();
  }

  setFolded(block: Block, folded: boolean): void {
    this.events.onFold?.();
    this.#folds.set(block, folded);
    this.#rebuild(block);
  }

  snapshot(...args: Parameters<GraphView["snapshot"]>): string[] {
    return this.#stage.snapshot(...args);
  }

  focus(): void {
    this.#stage.root.focus({ preventScroll: true });
  }

  dispose(): void {
    this.#disposed = true;
    this.#graph = null;
    this.#worker.dispose();
    this.#stage.dispose();
  }

  #changeOwnState(change: Partial<GraphState>): void {
    this.update(change);
    this.events.onState?.(this.#state);
  }

  /** Restates everything that names rows in terms of new data. */
  #carryOver(previousRow: Column<Row>): void {
    const newRows = new Map(Array.from(previousRow, (old, row) => [old, row]));
    const carried = (rows: readonly Row[]) => rows.flatMap((row) => newRows.get(row) ?? []);
    const { selection, cuts, neighbourhood } = this.#state;
    const centre = carried(neighbourhood?.rows ?? []);
    this.#state = {
      ...this.#state,
      selection: carried(selection),
      cuts: carried(cuts),
      highlights: [],
      overlay: null,
      neighbourhood: neighbourhood && centre.length > 0 ? { ...neighbourhood, rows: centre } : null,
    };
    const shown = this.#shownRows;
    this.#shownRows = shown ? Array.from(previousRow, (old) => shown[old] ?? -1) : previousRow;
  }

  /** Resolves when no layout is under way. */
  async #settled(): Promise<void> {
    for (let awaited: unknown; awaited !== this.#latest; ) {
      awaited = this.#latest;
      await awaited;
    }
  }

  #rebuild(anchor?: Block): void {
    if (!this.#graph || this.#disposed) return;
    this.#latest = this.#layOutAndShow(this.#graph, anchor);
    this.#latest.catch((error: Error) => {
      this.#stage.status = error.message;
      this.#stage.root.ariaBusy = null;
      this.events.onError?.(error);
    });
  }

  async #layOutAndShow(graph: Graph, anchor?: Block): Promise<void> {
    const stage = this.#stage;
    stage.status = "Laying out…";
    stage.root.ariaBusy = "true";
    const scene = buildScene(graph, this.#state, this.#folds);
    const structure = structureOf(this.#state);
    const input = measureScene(scene, canvasTextWidth());
    if (stage.look && structure === this.#shownStructure) {
      input.former = arrangementFor(scene, stage.look.picture, this.#shownRowOf);
    }
    const layout = await this.#worker.layOut(input);
    if (!layout) return;
    const picture = new Picture(scene, layout);
    const kept = this.#wantedPose ?? this.#keptPose(picture, anchor);
    this.#shownRows = this.#wantedPose = null;
    this.#shownStructure = structure;
    stage.show(picture, this.#state, () =>
      stage.camera.jumpTo(kept ?? openingPose(picture, stage.camera)),
    );
    stage.status = scene.nodes.length > 0 ? "" : "This graph is empty";
    stage.root.ariaBusy = null;
    await stage.still();
    if (!this.#disposed) this.events.onPainted?.();
  }

  #keptPose(next: Picture, anchor?: Block): Pose | null {
    const { look, camera } = this.#stage;
    if (!look || camera.width === 0) return null;
    if (anchor) return poseKeepingBlock(anchor, look.picture, next, camera);

    return poseKeepingPlace(look.picture, next, camera, this.#state.selection, this.#shownRowOf);
  }
}
