/** The lines of the text view, and their highlighting. */
import type { Row } from "../../graph/types";
import type { Shown, Side } from "./shown";

export interface Line {
  text: string;
  /** The row that the line defines, or -1. */
  row: Row;
  mark: "" | "+" | "−";
}

/** In a merged diff, old lines appear only where the diff says so: renumbering changes nothing. */
export function textLines(shown: Shown, side: Side): Line[] {
  const lines = linesOf(shown, shown.graphOf(side));
  if (side !== "merged" || !shown.data.diff) return lines;

  const printed = new Set(lines.map((line) => line.row));
  const oldAhead = new Map<Row, Line[]>();
  let run: Line[] = [];
  for (const old of linesOf(shown, shown.earlier)) {
    if (old.mark) run.push(old);
    if (old.row >= 0 && printed.has(old.row) && run.length > 0) {
      oldAhead.set(old.row, (oldAhead.get(old.row) ?? []).concat(run));
      run = [];
    }
  }
  const end = lines.findLastIndex((line) => line.row >= 0);
  return lines.flatMap((line, at) => [
    ...(oldAhead.get(line.row) ?? []),
    ...(at === end ? run : []),
    line,
  ]);
}

function linesOf(shown: Shown, graph: number): Line[] {
  const { lines, rows } = shown.scene.graphs[graph].text;
  const { kind } = shown.scene.graphs[graph].columns;
  return lines.map((text, at) => {
    const row = shown.rowAt({ graph, row: rows[at] }) ?? -1;
    // A weight has no line of its own.
    const weights =
      row < 0
        ? []
        : shown.operands({ graph, row: rows[at] }).filter((each) => kind[each.row] === "constant");
    const differs = [row, ...weights.map((each) => shown.rowAt(each))].some(
      (each) => shown.diffState(each) !== "same",
    );
    return { text, row, mark: !differs ? "" : graph === shown.latest ? "+" : "−" };
  });
}

export type TokenKind = "comment" | "string" | "value" | "keyword" | "op" | "number" | "plain";

const TOKEN = new RegExp(
  [
    String.raw`(?<comment>/\*.*?\*/|//.*)`,
    String.raw`(?<string>"(?:[^"\\]|\\.)*")`,
    String.raw`(?<value>[%@](?:"(?:[^"\\]|\\.)*"|[\w./]+(?::+[\w./]+)*))`,
    String.raw`(?<keyword>\b(?:def|fn|let|if|else|free_var|meta|Tensor|True|False|None)\b)`,
    String.raw`(?<op>[A-Za-z_][\w.]*(?=\())`,
    String.raw`(?<number>-?\d[\w.]*(?:[+-]\d+f?)?)`,
    String.raw`(?<plain>\w+|\s+|.)`,
  ].join("|"),
  "gs",
);

export function tokenize(line: string): { kind: TokenKind; text: string }[] {
  return Array.from(line.matchAll(TOKEN), (match) => {
    const [kind] = Object.entries(match.groups ?? {}).find(([, text]) => text) ?? ["plain"];
    return { kind: kind as TokenKind, text: match[0] };
  });
}
