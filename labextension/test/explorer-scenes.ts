import type { Graph, Scene } from "../src/explorer/model/scene";

export type Node = [op: string, operands: number[], type?: string, name?: string];

/** A graph whose rows are its IDs, with one line of text per row. */
export function graphOf(nodes: Node[]): Graph {
  const each = <T>(value: T) => nodes.map(() => value);
  const operandStart = [0];
  for (const [, operands] of nodes) operandStart.push(operands.length + (operandStart.at(-1) ?? 0));
  const rows = nodes.map((_, row) => row);
  return {
    function: "main",
    code: "mod",
    ownRows: nodes.length,
    columns: {
      id: rows,
      kind: nodes.map(([op]) => (op === "constant" ? "constant" : "op")),
      op: nodes.map(([op]) => op),
      family: each("other" as const),
      name: nodes.map(([, , , name]) => name ?? ""),
      tensor: each(""),
      source: nodes.map((): [] => []),
      type: nodes.map(([, , type]) => type ?? ""),
      detail: each(""),
      attributes: each([]),
      dynamic: each(0),
      shapeArithmetic: each(0),
      error: each(""),
      group: each(-1),
    },
    operandStart,
    operands: nodes.flatMap(([, operands]) => operands),
    outputs: [nodes.length - 1],
    random: [],
    outputNames: [""],
    bindings: [],
    groups: [],
    text: { lines: nodes.map(([op], row) => `%${row} = ${op}`), rows },
    cost: {
      needsRun: false,
      dims: {},
      flops: each(0),
      parameterBytes: each(0),
      activationBytes: each(0),
    },
  };
}

export function sceneOf(graphs: Node[][], pairs: Scene["pairs"] = null): Scene {
  return { title: "", graphs: graphs.map(graphOf), pairs, highlight: null, overlays: [] };
}
