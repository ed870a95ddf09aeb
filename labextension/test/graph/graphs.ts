import fc from "fast-check";
import { Folds } from "../../src/graph/folds";
import { Graph } from "../../src/graph/graph";
import { measureScene } from "../../src/graph/measure";
import { Picture } from "../../src/graph/picture";
import { buildScene, rowsOf, type Scene } from "../../src/graph/scene";
import { INITIAL_STATE } from "../../src/graph/state";
import type { DiffState, GraphData, GraphState, Group, Kind } from "../../src/graph/types";
import { layOut } from "../../src/layout/layout";
import type { Arrangement } from "../../src/layout/types";

export interface RowSpec {
  operands?: number[];
  kind?: Kind;
  op?: string;
  name?: string;
  type?: string;
  detail?: string;
  scope?: string;
  shape?: boolean;
  state?: DiffState;
}

/** The last row is the output. Rows with a `state` make it a diff. */
export function dataOf(rows: RowSpec[]): GraphData {
  const groups: Group[] = [];
  const groupOfPath = new Map([["", -1]]);
  const groupOf = (path: string): number => {
    const slash = path.lastIndexOf("/");
    if (!groupOfPath.has(path)) {
      const parent = groupOf(path.slice(0, Math.max(slash, 0)));
      groupOfPath.set(
        path,
        groups.push({ label: path.slice(slash + 1), parent, kind: "scope" }) - 1,
      );
    }
    return groupOfPath.get(path) ?? -1;
  };
  const operands = rows.flatMap((row) => row.operands ?? []);
  const operandStart = [0];
  for (const [index, row] of rows.entries()) {
    operandStart.push(operandStart[index] + (row.operands?.length ?? 0));
  }
  const id = rows.map((_, row) => row);
  const type = rows.map((row) => row.type ?? "f32[2]");
  const diff = {
    state: rows.map((row) => row.state ?? "same"),
    operandState: operands.map(() => "same" as const),
    before: { id: id.map((number) => number + 100), type },
  };
  return {
    id,
    type,
    operands,
    operandStart,
    groups,
    group: rows.map((row) => groupOf(row.scope ?? "")),
    kind: rows.map((row) => row.kind ?? (row.operands ? "op" : "input")),
    op: rows.map((row) => row.op ?? "add"),
    family: rows.map(() => "other"),
    name: rows.map((row) => row.name ?? ""),
    detail: rows.map((row) => row.detail ?? ""),
    shapeArithmetic: rows.map((row) => row.shape ?? false),
    outputs: rows.length > 0 ? [rows.length - 1] : [],
    diff: rows.some((row) => row.state) ? diff : undefined,
  };
}

/** An input, then one op after another. */
export function chainOf(length: number, extra: (row: number) => RowSpec = () => ({})): RowSpec[] {
  return Array.from({ length }, (_, row) => (row ? { operands: [row - 1], ...extra(row) } : {}));
}

export const stateWith = (change: Partial<GraphState> = {}) => ({ ...INITIAL_STATE, ...change });

export function sceneOf(rows: RowSpec[], change: Partial<GraphState> = {}, folds = new Folds()) {
  return buildScene(new Graph(dataOf(rows)), stateWith(change), folds);
}

export function pictureOf(scene: Scene, former?: Arrangement): Picture {
  return new Picture(scene, layOut({ ...measureScene(scene, (text) => 6 * text.length), former }));
}

export function foldedTo(depth: number): Folds {
  const folds = new Folds();
  folds.foldToDepth(depth);
  return folds;
}

/** Each node but the outputs, as `3`, `frame a: 1 2` or `folded a: 1 2`. */
export function outlineOf({ nodes }: Scene): string[] {
  return nodes
    .filter((node) => node.kind !== "output")
    .map((node) => {
      const title = "block" in node ? `${node.kind} ${node.block.scope?.label ?? "stretch"}: ` : "";
      return title + rowsOf(node).join(" ");
    });
}

/** Random programs whose scopes are interleaved with no regard for the data flow. */
export const programs = fc
  .array(
    fc.record({
      backs: fc.array(fc.oneof(fc.nat(2), fc.nat(30)), { maxLength: 3 }),
      scope: fc.constantFrom("", "a", "a", "a/x", "a/y", "b", "b/x"),
      leaf: fc.constantFrom<Kind>("input", "constant"),
      shape: fc.boolean(),
    }),
    { minLength: 1, maxLength: 50, size: "max" },
  )
  .map((steps) =>
    steps.map(({ backs, scope, leaf, shape }, row): RowSpec => {
      if (row === 0 || backs.length === 0) return { kind: leaf, scope };
      return { operands: backs.map((back) => row - 1 - (back % row)), scope, shape };
    }),
  );
