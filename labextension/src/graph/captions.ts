import { type DiffSide, existsOn } from "./graph";
import { Presence } from "./presence";
import type { BlockNode, ExprNode, Scene, SceneNode } from "./scene";
import type { Row } from "./types";

/** The words on a node. */
export interface Caption {
  badge: string;
  /** The namespace of the op, such as `onnx.`, drawn faintly before the title. */
  prefix: string;
  title: string;
  /** Faint text after the title. */
  note: string;
  lines: Line[];
}

/** A line under the title: an inlined operand, or plain text if it has no slot. */
export interface Line {
  slot?: number;
  badge: string;
  text: string;
  type: string;
}

const MOST_INLINED = 8;
const MOST_RESULTS = 4;

export function captionOf(scene: Scene, node: SceneNode, side: DiffSide): Caption {
  if (node.kind === "expr") return exprCaption(scene, node, side);
  if (node.kind !== "output") {
    const caption = blockCaption(node);
    return { ...caption, lines: [...resultLines(scene, node, side), ...caption.lines] };
  }
  return { badge: "", prefix: "", title: shorten(node.name, 40), note: "", lines: [] };
}

/** A row's value in a column that a diff has two versions of. */
function fieldOf(scene: Scene, row: Row, field: "op" | "type" | "detail", side: DiffSide) {
  const { data } = scene.graph;
  const old = showsOld(scene, row, side) ? data.diff?.before[field]?.[row] : undefined;
  return old ?? data[field]?.[row] ?? "";
}

export function idOf(scene: Scene, row: Row, side: DiffSide): number {
  const { data } = scene.graph;
  return data.diff && showsOld(scene, row, side) ? data.diff.before.id[row] : data.id[row];
}

/** In a merged diff, a removed row's number may be another's by now. */
function badgeOf(scene: Scene, row: Row, side: DiffSide): string {
  const isOld = side === "merged" && scene.graph.stateOf(row) === "removed";
  return `${isOld ? "old " : ""}%${idOf(scene, row, side)}`;
}

/** The type to show for a row, and the type that it had if that is to be shown too. */
export function typesOf(scene: Scene, row: Row, side: DiffSide): [type: string, before: string] {
  const before = side === "merged" ? "before" : side;
  return [fieldOf(scene, row, "type", side), fieldOf(scene, row, "type", before)];
}

function showsOld({ graph }: Scene, row: Row, side: DiffSide): boolean {
  return side === "before" && graph.stateOf(row) !== "added" && graph.stateOf(row) !== "removed";
}

/** The field's text, as `old → new` in a merged diff where it changed. */
function changeOf(scene: Scene, row: Row, field: "op" | "detail", side: DiffSide): string {
  const longest = field === "op" ? 56 : 36;
  const now = shorten(fieldOf(scene, row, field, side), longest);
  const old = side === "merged" ? shorten(fieldOf(scene, row, field, "before"), longest) : now;
  return old === now ? now : `${old || "…"} → ${now || "…"}`;
}

function exprCaption(scene: Scene, { row, inlined }: ExprNode, side: DiffSide): Caption {
  const { kind, name } = scene.graph.data;
  const badge = badgeOf(scene, row, side);
  const detail = changeOf(scene, row, "detail", side);
  const shown = inlined.length > MOST_INLINED ? inlined.slice(0, MOST_INLINED - 1) : inlined;
  const lines = shown
    .filter((slot) => existsOn(side, scene.graph.stateOfSlot(slot)))
    .map((slot) => operandLine(scene, row, slot, side));
  if (shown !== inlined) lines.push(plainLine(`and ${inlined.length - shown.length} more`));
  if (detail) lines.push(plainLine(detail));
  if (kind[row] !== "op") {
    return { badge, prefix: "", title: shorten(name[row], 40) || kind[row], note: "", lines };
  }
  const op = changeOf(scene, row, "op", side);
  const prefix = /^onnx\.(\w+\.)*/.exec(op)?.[0] ?? "";
  const note = shorten(scene.scopes.hint(row), 20);
  return { badge, prefix, title: op.slice(prefix.length), note, lines };
}

function operandLine(scene: Scene, user: Row, slot: number, side: DiffSide): Line {
  const { data } = scene.graph;
  const row = data.operands[slot];
  const lastName = /[^./:]*$/.exec(data.name[row].slice(-80))?.[0] ?? "";
  const text =
    data.kind[row] === "constant"
      ? changeOf(scene, row, "detail", side) || shorten(lastName || data.name[row], 18)
      : "shape";
  // `1 - x` must not read as `x - 1`.
  const leads =
    slot === data.operandStart[user] &&
    !!data.detail?.[row] &&
    !data.diff &&
    scene.presence[data.operands[slot + 1]] === Presence.box &&
    slot + 1 < data.operandStart[user + 1];
  return {
    slot,
    badge: badgeOf(scene, row, side),
    text: leads ? `1st: ${text}` : text,
    type: shorten(fieldOf(scene, row, "type", side), 32),
  };
}

function blockCaption({ kind, block: { scope, rows, part, repeat } }: BlockNode): Caption {
  const count = rows.length.toLocaleString("en");
  if (!scope) return { badge: "", prefix: "", title: `${count} unchanged`, note: "", lines: [] };
  const note = part ? `part ${part.index} of ${part.count}` : "";
  return {
    badge: repeat ? `×${repeat.count}` : "",
    prefix: "",
    title: shorten(scope.label, 40),
    note,
    lines: kind === "folded" ? [plainLine(`${count} ${rows.length > 1 ? "nodes" : "node"}`)] : [],
  };
}

/** One result has its type under the box. Several would collide there, so the box lists them. */
function resultLines(scene: Scene, { results }: BlockNode, side: DiffSide): Line[] {
  if (results.length < 2) return [];
  const shown = results.length > MOST_RESULTS ? results.slice(0, MOST_RESULTS - 1) : results;
  const lines = shown.map((row) => ({
    badge: badgeOf(scene, row, side),
    text: "↓",
    type: shorten(fieldOf(scene, row, "type", side), 40),
  }));
  const rest = results.length - shown.length;
  return rest > 0 ? [...lines, plainLine(`and ${rest} more`)] : lines;
}

const plainLine = (text: string): Line => ({ badge: "", text, type: "" });

function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  const head = Math.floor(length / 2);
  return `${text.slice(0, head)}…${text.slice(head + 1 - length)}`;
}
