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
  let ring = centre;
  for (let step = 0; step < neighbourhood.radius && ring.length > 0; step++) {
    const next = new Set(ring.flatMap((row) => [...graph.operandsOf(row), ...graph.usersOf(row)]));
    ring = [...next].filter((row) => presence[row] === Presence.box && !near.has(row));
    for (const row of ring) near.add(row);
  }
  return presence.map((how, row) =>
    how === Presence.box && !near.has(row) ? Presence.absent : how,
  );
}
