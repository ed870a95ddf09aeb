/** What clicks and keys do. */
import type { Block } from "./blocks";
import { READABLE_ZOOM } from "./camera";
import { type Click, watchGestures } from "./gestures";
import type { Look } from "./look";
import { Mark } from "./marks";
import { type BlockNode, rowsOf } from "./scene";
import type { Stage } from "./stage";
import type { GraphEvents, GraphView, Row } from "./types";
import { Walker } from "./walk";

const ZOOM_STEP = 1.3;
const PAN_STEP = 120;
const ARROWS: Record<string, [-1 | 0 | 1, -1 | 0 | 1]> = {
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
};

export interface Controlled extends GraphView {
  /** What is on screen, unless it is of data that has since been replaced. */
  readonly look: Look | null;
  setFolded(block: Block, folded: boolean): void;
}

export class Controls {
  readonly #walker = new Walker();

  constructor(
    private readonly view: Controlled,
    private readonly stage: Stage,
    private readonly events: GraphEvents,
  ) {
    watchGestures(stage.root, stage.camera, (click) => {
      if (view.look) this.#click(view.look, click);
    });
    stage.root.addEventListener("keydown", (event) => {
      if (!view.look || event.metaKey || event.ctrlKey !== event.altKey) return;
      const action = this.#actionFor(view.look, event);
      if (!action) return;
      event.preventDefault();
      event.stopPropagation();
      action();
    });
  }

  #click({ picture, marks }: Look, { event, screenX, screenY, hadFocus }: Click): void {
    const { camera } = this.stage;
    const { nodes, edges } = picture.scene;
    const target = event.target as Element;
    const numberOn = (key: "node" | "row") =>
      Number(target.closest<HTMLElement>(`.irviz-graph [data-${key}]`)?.dataset[key] ?? -1);
    const [x, y] = camera.toGraph(screenX, screenY);
    const box = picture
      .nodesAt(x, y)
      .find((index) => nodes[index].kind !== "frame" && marks.nodes[index] & Mark.shown);
    const node = nodes[numberOn("node")] ?? nodes[box ?? -1];
    const wire = picture.wiresNear(x, y, 4 / camera.zoom).find((w) => marks.wires[w] & Mark.shown);
    const doubled = event.detail === 2 && !event.shiftKey && !event.altKey;

    if (numberOn("row") >= 0) this.#pick(numberOn("row"), event);
    else if (node && "block" in node) {
      if (target.closest("button") ? !doubled : doubled) {
        this.view.setFolded(node.block, node.kind === "frame");
      } else if (!doubled) this.#pickBlock(node);
    } else if (node) {
      this.#pick(node.row, event);
      if (doubled && camera.zoom < READABLE_ZOOM) void this.view.reveal(node.row);
    } else if (doubled) camera.zoomBy(2, screenX, screenY);
    else if (wire !== undefined) this.#pick(edges[picture.edgeOfWire[wire]].value, event);
    else if (!event.shiftKey && hadFocus) this.#select([]);
  }

  #pick(row: Row, { altKey, shiftKey }: MouseEvent): void {
    if (altKey) this.#toggleCuts([row]);
    else this.#select(shiftKey ? toggled(this.view.state.selection, [row]) : [row]);
  }

  #pickBlock({ block }: BlockNode): void {
    const boundary = this.view.look?.picture.scene.graph.boundaryOf(block.rows);
    if (!boundary) return;
    if (!this.events.onSelectGroup) this.#select(boundary.outputs);
    this.events.onSelectGroup?.({
      path: block.scope?.path ?? "",
      part: block.part,
      rows: [...block.rows],
      ...boundary,
    });
  }

  #select(selection: Row[]): void {
    if (selection.join() === this.view.state.selection.join()) return;
    this.view.update({ selection });
    this.events.onSelect?.(selection);
  }

  #toggleCuts(rows: readonly Row[]): void {
    const cuts = toggled(this.view.state.cuts, rows);
    this.view.update({ cuts });
    this.events.onCut?.(cuts);
  }

  #actionFor(look: Look, { key, shiftKey }: KeyboardEvent): (() => void) | undefined {
    const { view } = this;
    const { selection } = view.state;
    const { graph, nodes, nodeOfRow } = look.picture.scene;
    const current = selection.at(-1) ?? -1;
    const box = nodes[nodeOfRow[current]];
    if (key in ARROWS) {
      const [right, down] = ARROWS[key];
      if (shiftKey) return () => this.stage.camera.panBy(right * PAN_STEP, down * PAN_STEP);
      return () => this.#goTo(look, box ? this.#step(look, current, key) : this.#middleRow(look));
    }
    const setFolded = (node: (typeof nodes)[number] | undefined, folded: boolean) => {
      if (node && "block" in node) view.setFolded(node.block, folded);
    };
    const deepest = () =>
      nodes.reduce((depth, node) => Math.max(depth, node.kind === "frame" ? node.depth + 1 : 0), 0);
    const firstInput = () => graph.order.find((row) => graph.data.kind[row] === "input");
    const actions: Record<string, (() => void) | undefined> = {
      "+": () => view.zoomBy(ZOOM_STEP),
      "=": () => view.zoomBy(ZOOM_STEP),
      "-": () => view.zoomBy(1 / ZOOM_STEP),
      "0": () => view.fit(),
      "1": () => void view.reveal(box ? current : (this.#middleRow(look) ?? -1)),
      Home: () => this.#goTo(look, firstInput() ?? graph.order[0]),
      End: () => this.#goTo(look, graph.data.outputs[graph.data.outputs.length - 1]),
      "[": () => setFolded(nodes[box?.parent], true),
      "]": () => setFolded(box, false),
      "{": () => view.foldToDepth(Math.max(deepest() - 1, 0)),
      "}": () => view.foldToDepth(deepest() + 1),
      x: () => this.#toggleCuts(box ? [current] : []),
      Escape: selection.length > 0 ? () => this.#select([]) : undefined,
    };
    return actions[key];
  }

  #step({ picture, state }: Look, row: Row, key: string): Row | undefined {
    const [right, down] = ARROWS[key];
    if (down) return this.#walker.vertical(picture, row, down, state.diffSide);
    return this.#walker.sideways(picture, row, right || 1, state.diffSide);
  }

  #goTo({ picture }: Look, row: Row | undefined): void {
    const rect = picture.rectOfRow(row ?? -1);
    if (row === undefined || !rect) return;
    this.#select([row]);
    this.stage.camera.glideTo(this.stage.camera.including(rect));
  }

  #middleRow({ picture, marks }: Look): Row | undefined {
    const { camera } = this.stage;
    const distance = (node: number) => {
      const { left, right, top } = picture.rectOf(node);
      return Math.hypot((left + right) / 2 - camera.x, top - camera.y);
    };
    const [nearest] = picture.nodes
      .within(camera.area)
      .filter(
        (node) => picture.scene.nodes[node].kind !== "frame" && marks.nodes[node] & Mark.shown,
      )
      .sort((a, b) => distance(a) - distance(b));
    return nearest === undefined ? undefined : rowsOf(picture.scene.nodes[nearest])[0];
  }
}

function toggled(rows: readonly Row[], changes: readonly Row[]): Row[] {
  const result = new Set(rows);
  for (const row of changes) if (!result.delete(row)) result.add(row);
  return [...result];
}
