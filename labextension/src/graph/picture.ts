import type { Layout } from "../layout/types";
import type { Block } from "./blocks";
import { labelledRows } from "./measure";
import type { Scene } from "./scene";
import { grow, type Rect, SpatialIndex } from "./spatial";
import type { Row } from "./types";

/** A scene that has been laid out, and what lies where in it. */
export class Picture {
  readonly bounds: Rect;
  readonly nodes: SpatialIndex;
  readonly wires: SpatialIndex;
  readonly labelledRow: Int32Array;
  readonly #wireOfEdge: Int32Array;
  /** One of the edges that each wire is part of. */
  readonly edgeOfWire: Int32Array;

  constructor(
    readonly scene: Scene,
    readonly layout: Layout,
  ) {
    const { x, y, width, height, wires } = layout;
    this.bounds = { left: 0, top: 0, right: layout.totalWidth, bottom: layout.totalHeight };
    this.nodes = new SpatialIndex(
      Array.from(x, (left, i) => ({
        left,
        top: y[i],
        right: left + width[i],
        bottom: y[i] + height[i],
      })),
    );
    this.wires = new SpatialIndex(
      Array.from(wires.x1, (x1, i) => ({
        left: Math.min(x1, wires.x2[i]),
        top: wires.y1[i],
        right: Math.max(x1, wires.x2[i]),
        bottom: wires.y2[i],
      })),
    );
    this.labelledRow = labelledRows(scene);
    this.#wireOfEdge = new Int32Array(scene.edges.length);
    wires.edge.forEach((edge, wire) => {
      if (edge >= 0) this.#wireOfEdge[edge] = wire;
    });
    this.edgeOfWire = new Int32Array(wires.edge.length).fill(-1);
    scene.edges.forEach((_, edge) => {
      this.traceBack(edge, (wire) => {
        if (this.edgeOfWire[wire] >= 0) return false;
        this.edgeOfWire[wire] = edge;
        return true;
      });
    });
  }

  rectOf(node: number): Rect {
    return this.nodes.rects[node];
  }

  rectOfRow(row: Row): Rect | undefined {
    return this.nodes.rects[this.scene.nodeOfRow[row]];
  }

  /** The frame or folded box, from `box` outwards, that draws the block's scope; or -1. */
  blockAround(box: number, { scope }: Block): number {
    let index = box;
    for (; index >= 0; index = this.scene.nodes[index].parent) {
      const node = this.scene.nodes[index];
      if ("block" in node && node.block.scope?.key === scope?.key) break;
    }
    return index;
  }

  /** Visits an edge's wires from its end towards its start, while `visit` returns true. */
  traceBack(edge: number, visit: (wire: number) => boolean): void {
    let wire = this.#wireOfEdge[edge];
    while (wire >= 0 && visit(wire)) wire = this.layout.wires.previous[wire];
  }

  /** The nodes around a point, from the outermost frame to the box. */
  nodesAt(x: number, y: number): number[] {
    return this.nodes.within({ left: x, top: y, right: x, bottom: y }).sort((a, b) => a - b);
  }

  wiresNear(x: number, y: number, reach: number): number[] {
    const { x1, bend, x2 } = this.layout.wires;
    const near = (a: number, b: number) => Math.abs(a - b) <= reach;
    return this.wires
      .within(grow({ left: x, top: y, right: x, bottom: y }, reach))
      .filter((w) => near(y, bend[w]) || near(x, y < bend[w] ? x1[w] : x2[w]));
  }
}
