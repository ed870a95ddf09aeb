import type { Graph } from "./graph";
import type { Group, Row } from "./types";

/** A name scope with fewer boxes is not worth a frame: its boxes carry its name instead. */
const SMALLEST_FRAMED = 4;

/** A group that is drawn as a frame. */
export interface Scope {
  label: string;
  /** The labels from the top, joined by slashes. */
  path: string;
  /** The path, made unique. Folds are remembered by it. */
  key: string;
  kind: Group["kind"];
  /** From the outermost framed group down to this one. */
  lineage: Scope[];
}

export interface Scopes {
  /** The innermost framed group around a row. */
  around(row: Row): Scope | null;
  /** The labels of the unframed scopes between that frame and the row. */
  hint(row: Row): string;
}

/** Chooses the groups to frame. A scope that holds only one other shares that one's frame. */
export function chooseScopes(graph: Graph, frameNameScopes: boolean): Scopes {
  const { group, groups = [], kind } = graph.data;
  const sizes = new Int32Array(groups.length);
  const largestChild = new Int32Array(groups.length);
  for (let row = 0; group && row < graph.size; row++) {
    if (group[row] >= 0 && kind[row] !== "constant") sizes[group[row]]++;
  }
  for (let index = groups.length - 1; index >= 0; index--) {
    const { parent } = groups[index];
    if (parent < 0) continue;
    sizes[parent] += sizes[index];
    largestChild[parent] = Math.max(largestChild[parent], sizes[index]);
  }

  const uses = new Map<string, number>();
  const places: { path: string; scope: Scope | null; hint: string }[] = [];
  groups.forEach(({ label, parent, kind }, index) => {
    const outer = places[parent] ?? { path: "", scope: null, hint: "" };
    const path = `${outer.path}/${label}`;
    const hint = outer.hint && frameNameScopes ? `${outer.hint}/${label}` : label;
    const worthIt = sizes[index] >= SMALLEST_FRAMED && sizes[index] > largestChild[index];
    if (kind === "scope" && !(frameNameScopes && worthIt)) {
      places.push({ path, scope: outer.scope, hint });
    } else {
      const earlier = uses.get(path) ?? 0;
      uses.set(path, earlier + 1);
      const scope: Scope = {
        label: hint,
        path,
        key: `${earlier}${path}`,
        kind,
        lineage: [...(outer.scope?.lineage ?? [])],
      };
      scope.lineage.push(scope);
      places.push({ path, scope, hint: "" });
    }
  });
  return {
    around: (row) => places[group?.[row] ?? -1]?.scope ?? null,
    hint: (row) => places[group?.[row] ?? -1]?.hint ?? "",
  };
}
