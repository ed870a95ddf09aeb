import type { DiffSide } from "./graph";
import type { Picture } from "./picture";
import { Presence } from "./presence";
import { rowsOf } from "./scene";
import type { Row } from "./types";

/** Moves along edges. After a step up or down, sideways goes through that step's other choices. */
export class Walker {
  #choices: Row[] = [];

  vertical(picture: Picture, row: Row, direction: -1 | 1, side: DiffSide): Row | undefined {
    this.#choices = neighbours(picture, row, direction, side);
    const { presence } = picture.scene;
    const here = middleOf(picture, row);
    const effort = (other: Row) =>
      (presence[other] === Presence.box ? 0 : 1e9) + Math.abs(middleOf(picture, other) - here);
    const topOf = (other: Row) => direction * (picture.rectOfRow(other)?.top ?? 0);
    return this.#choices.toSorted((a, b) => effort(a) - effort(b) || topOf(a) - topOf(b))[0];
  }

  sideways(picture: Picture, row: Row, direction: -1 | 1, side: DiffSide): Row | undefined {
    if (!this.#choices.includes(row) || this.#choices.length < 2) {
      const siblings = (way: -1 | 1) =>
        neighbours(picture, row, way, side)
          .map((other) => neighbours(picture, other, way > 0 ? -1 : 1, side))
          .find((rows) => rows.length > 1);
      this.#choices = siblings(-1) ?? siblings(1) ?? [];
    }
    const choices = this.#choices;
    return choices.at((choices.indexOf(row) + direction) % choices.length);
  }
}

/** Operands or users from left to right. A folded box counts as one node. */
function neighbours(picture: Picture, row: Row, direction: -1 | 1, side: DiffSide): Row[] {
  const { graph, nodes, nodeOfRow } = picture.scene;
  const box = nodeOfRow[row];
  const folded = nodes[box]?.kind === "folded";
  const rows = (folded ? rowsOf(nodes[box]) : [row]).flatMap((member) =>
    direction < 0 ? graph.operandsOf(member, side) : graph.usersOf(member, side),
  );
  return [...new Set(rows)]
    .filter((other) => nodeOfRow[other] >= 0)
    .filter(
      (other) => !folded || (nodeOfRow[other] !== box && graph.data.kind[other] !== "constant"),
    )
    .sort((a, b) => middleOf(picture, a) - middleOf(picture, b));
}

function middleOf(picture: Picture, row: Row): number {
  const rect = picture.rectOfRow(row);
  return rect ? Math.round((rect.left + rect.right) / 2) : 0;
}
