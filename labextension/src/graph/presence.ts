import type { Graph } from "./graph";
import type { GraphState, Row } from "./types";

/** How a row appears: not at all, as a line in its users' boxes, or as a box. */
export const Presence = { absent: 0, inlined: 1, box: 2 } as const;

export function presenceOfRows(
  graph: Graph,
  { shapeArithmetic, neighbourhood }: Pick<GraphState, "shapeArithmetic" | "neighbourhood">,
): Uint8Array {
  const { data } = graph;
  const results = new Set(Array.from(data.outputs));
  const isInlined = (row: Row) =>
    !results.has(row) &&
    (data.kind[row] === "constant"
      ? graph.usersOf(row).length > 0
      : shapeArithmetic === "hide" && data.kind[row] === "op" && !!data.shapeArithmetic?.[row]);

  const presence = new Uint8Array(graph.size);
  for (let row = 0; row < graph.size; row++) {
    presence[row] = isInlined(row) ? Presence.inlined : Presence.box;
  }
  const centre = neighbourhood?.rows.filter((row) => graph.has(row)) ?? [];
  if (!neighbourhood || centre.length === 0) return presence;

  const near = new Set(centre);
  for (const step of [(row: Row) => graph.operandsOf(row), (row: Row) => graph.usersOf(row)]) {
    const reached = new Set(centre);
    let ring = centre;
    for (let distance = 0; distance < neighbourhood.radius && ring.length > 0; distance++) {
      ring = [...new Set(ring.flatMap(step))].filter(
        (row) => presence[row] === Presence.box && !reached.has(row),
      );
      for (const row of ring) reached.add(row);
    }
    for (const row of reached) near.add(row);
  }
  return presence.map((how, row) =>
    how === Presence.box && !near.has(row) ? Presence.absent : how,
  );
}
