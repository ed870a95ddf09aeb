import type { Row } from "../../graph/types";
import type { Shown, Side } from "./shown";

/** Types are shown with short dtypes, but people also type the long ones. */
const DTYPE = /^(bfloat|float|uint|int|complex)(\d+\w*)/;
const SHORT: Record<string, string> = {
  bfloat: "bf",
  float: "f",
  uint: "u",
  int: "i",
  complex: "c",
};

/**
 * The rows that match every word of `query`, exact names and ops first, then in program order.
 * A word is `%N`, a shape such as `[1,128]` or `1x128`, or part of a name, op or type.
 */
export function search(shown: Shown, side: Side, query: string): Row[] {
  const text = query.trim().toLowerCase();
  // A merged diff calls a removed node "old %12".
  if (/^old\s+%\d+$/.test(text)) return search(shown, "before", text.slice(3));
  const words = text
    .replace(/\s*,\s*/g, ",")
    .split(/\s+/)
    .filter(Boolean);
  if (words.length === 0) return [];
  const tests = words.map(wordTest);
  const [exact, partial]: Row[][] = [[], []];
  for (const row of shown.rows) {
    if (!shown.isVisible(row, side)) continue;
    const place = shown.place(row, side);
    const { columns, ownRows } = shown.scene.graphs[place.graph];
    const [op, name, tensor, type] = [columns.op, columns.name, columns.tensor, columns.type].map(
      (column) => column[place.row].toLowerCase(),
    );
    const fields = { id: columns.id[place.row], names: [op, name, tensor], type };
    const isExact =
      fields.names.includes(text) ||
      op.endsWith(`.${text}`) ||
      (text === `%${fields.id}` && place.row < ownRows && place.graph === shown.graphOf(side));
    if (isExact) exact.push(row);
    else if (tests.every((test) => test(fields))) partial.push(row);
  }
  return exact.concat(partial);
}

interface Fields {
  id: number;
  names: string[];
  type: string;
}

function wordTest(word: string): (fields: Fields) => boolean {
  if (/^%\d+$/.test(word)) return ({ id }) => id === Number(word.slice(1));
  const part = word.replace(/^%/, "");
  const typePart = word
    .replace(DTYPE, (_, kind, bits) => SHORT[kind] + bits)
    .replace(/^\((.*?),?\)$/, "[$1]")
    .replace(/^[\d?]+([x×][\d?]+)+$/, (shape) => `[${shape.replace(/[x×]/g, ",")}]`);
  // "f16" must not find "bf16", nor "12" find "128".
  const inType = new RegExp(
    `${/^\w/.test(typePart) ? "\\b" : ""}${typePart.replace(/[^\w]/g, "\\$&")}` +
      (/\d$/.test(typePart) ? "(?!\\d)" : ""),
  );
  return ({ names, type }) => inType.test(type) || names.some((name) => name.includes(part));
}
