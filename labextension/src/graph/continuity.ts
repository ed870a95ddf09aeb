import type { Arrangement } from "../layout/types";
import type { Picture } from "./picture";
import { rowsOf, type Scene, type SceneNode } from "./scene";
import type { Row } from "./types";

/** The arrangement of the picture on screen, restated for the nodes of the next scene. */
export function arrangementFor(
  scene: Scene,
  old: Picture,
  oldRowOf: (row: Row) => Row,
): Arrangement {
  const counterpart = (node: SceneNode): number => {
    if (node.kind === "output") return -1;
    const row = rowsOf(node).find((each) => old.scene.nodeOfRow[oldRowOf(each)] >= 0) ?? -1;
    const box = old.scene.nodeOfRow[oldRowOf(row)] ?? -1;
    if (node.kind === "expr") return old.scene.nodes[box]?.kind === "expr" ? box : -1;
    return old.blockAround(box, node.block);
  };
  const nodes = new Int32Array(scene.nodes.map(counterpart));
  const { chain, place } = old.layout.arrangement;
  return {
    chain: nodes.map((node) => chain[node] ?? -1),
    place: nodes.map((node) => place[node] ?? -1),
  };
}
