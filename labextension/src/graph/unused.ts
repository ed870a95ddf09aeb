import type { GraphData } from "./types";

/** Gathers the top-level constants that nothing reads in a group, so that they fold into one box. */
export function groupUnusedConstants(data: GraphData): GraphData {
  const used = new Set([...Array.from(data.operands), ...Array.from(data.outputs)]);
  const groups = data.groups ?? [];
  const group = Array.from(data.kind, (kind, row) => {
    const own = data.group?.[row] ?? -1;
    return kind === "constant" && own < 0 && !used.has(row) ? groups.length : own;
  });
  if (group.indexOf(groups.length) === group.lastIndexOf(groups.length)) return data;
  const unused = { label: "unused weights", parent: -1, kind: "unused" } as const;
  return { ...data, group, groups: [...groups, unused] };
}
