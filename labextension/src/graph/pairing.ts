import type { GraphData } from "./types";

/** For each new row, the old row with the same name, or else the same op and ID; or -1. */
export function pairRows(old: GraphData, next: GraphData): Int32Array {
  const keysOf = ({ id, kind, name, op }: GraphData) => {
    const seen = new Map<string, number>();
    return Array.from(id, (number, row) => {
      const key = `${kind[row]} ${name[row] || `${op[row]} %${number}`}`;
      const repeats = seen.get(key) ?? 0;
      seen.set(key, repeats + 1);
      return `${repeats} ${key}`;
    });
  };
  const oldRows = new Map(keysOf(old).map((key, row) => [key, row]));
  return new Int32Array(keysOf(next).map((key) => oldRows.get(key) ?? -1));
}
