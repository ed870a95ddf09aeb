/** The element of one node, at a readable zoom. */
import { type Caption, captionOf, idOf, type Line, typesOf } from "./captions";
import { add } from "./dom";
import { colourOf, DIFF_SIGNS, type Look } from "./look";
import { diffStateOf, Mark } from "./marks";
import { Presence } from "./presence";
import type { BlockNode, ExprNode } from "./scene";
import { typeLabel } from "./type-label";
import type { Row } from "./types";

const FLAGS = ["selected", "lit", "cut", "highlighted", "error"] as const;

export function fillCard(card: HTMLElement, look: Look, index: number): void {
  const { picture, state } = look;
  const { scene, layout } = picture;
  const node = scene.nodes[index];
  const caption = captionOf(scene, node, state.diffSide);
  card.dataset.node = String(index);
  card.dataset.kind = node.kind === "expr" ? scene.graph.data.kind[node.row] : node.kind;
  const head = add(card, "div", "head");
  if ("block" in node) fillBlockHead(head, node, caption);
  else fillHead(head, caption);
  if (node.kind === "frame") return;

  card.style.width = `${layout.width[index]}px`;
  card.style.height = `${layout.height[index]}px`;
  card.style.setProperty("--tone", colourOf(look, index));
  if (caption.lines.length > 0) card.dataset.lines = "";
  for (const line of caption.lines) addLine(card, look, line);
  if (node.kind === "expr") {
    describeRow(head, look, node.row);
    addExprTags(card, look, node);
  } else if (node.kind === "folded" && node.block.scope && !scene.graph.data.diff) {
    addMix(card, look, node);
  }
  const marks = look.marks.nodes[index];
  const sign = DIFF_SIGNS[diffStateOf(marks)];
  if (sign) add(card, "span", "sign", sign).dataset.state = diffStateOf(marks);
  if (marks & Mark.error) add(card, "span", "alert", "!");
  if (picture.labelledRow[index] >= 0) addType(card, look, picture.labelledRow[index]);
}

/** Brings a card up to date with the selection and the like, keeping its elements. */
export function markCard(card: HTMLElement, { marks, picture }: Look, index: number): void {
  if (picture.scene.nodes[index].kind === "frame") return;
  const flag = (element: HTMLElement, bits: number) => {
    for (const name of FLAGS) element.toggleAttribute(`data-${name}`, (bits & Mark[name]) !== 0);
  };
  flag(card, marks.nodes[index]);
  card.toggleAttribute("data-dimmed", !(marks.nodes[index] & Mark.vivid));
  for (const element of card.querySelectorAll<HTMLElement>("[data-expr-id]")) {
    const bits = marks.rows[Number(element.dataset.row)];
    flag(element, bits);
    element.ariaSelected = String((bits & Mark.selected) !== 0);
  }
}

function fillHead(head: HTMLElement, { badge, prefix, title, note }: Caption): void {
  if (badge) add(head, "span", "badge", badge);
  const words = add(head, "span", "title");
  if (prefix) add(words, "span", "prefix", prefix);
  words.append(title);
  if (note) add(head, "span", "note", note);
}

function fillBlockHead(head: HTMLElement, { kind, block }: BlockNode, caption: Caption): void {
  const toggle = add(head, "button", "toggle");
  toggle.tabIndex = -1;
  toggle.ariaExpanded = String(kind === "frame");
  toggle.title = toggle.ariaLabel = `${kind === "frame" ? "Fold" : "Unfold"} ${caption.title}`;
  fillHead(head, { ...caption, badge: "" });
  head.title = head.dataset.group = block.scope?.path ?? "";
  if (block.repeat) {
    add(head, "span", "repeat", caption.badge).title =
      `Block ${block.repeat.index} of ${block.repeat.count} with the same ops`;
  }
}

function describeRow(element: HTMLElement, { picture: { scene }, state }: Look, row: Row): void {
  const { data } = scene.graph;
  element.role = "option";
  element.dataset.row = String(row);
  element.dataset.exprId = String(idOf(scene, row, state.diffSide));
  if (data.diff) element.dataset.diff = data.diff.state[row];
  element.title = [data.name[row], data.type[row], data.error?.[row]].filter(Boolean).join("\n");
}

function addLine(card: HTMLElement, look: Look, { slot, badge, text, type }: Line): void {
  const { graph } = look.picture.scene;
  const line = add(card, "div", "line");
  if (badge) add(line, "span", "badge", badge);
  add(line, "span", slot === undefined ? "detail" : "value", text);
  if (type) add(line, "span", "line-type", type);
  if (slot === undefined) return;
  const row = graph.data.operands[slot];
  describeRow(line, look, row);
  const state = graph.stateOfSlot(slot) === "same" ? graph.stateOf(row) : graph.stateOfSlot(slot);
  if (state !== "same") Object.assign(line.dataset, { state, sign: DIFF_SIGNS[state] });
  const colour = look.state.overlay?.(row)?.color;
  if (colour) line.style.boxShadow = `inset 3px 0 ${colour}`;
}

function addExprTags(card: HTMLElement, { picture, state }: Look, { row }: ExprNode): void {
  const { graph, presence } = picture.scene;
  const text = state.overlay?.(row)?.text;
  if (text) add(card, "span", "tag", text);
  if (!state.neighbourhood) return;
  for (const [side, rows] of [
    ["above", graph.operandsOf(row)],
    ["below", graph.usersOf(row)],
  ] as const) {
    const count = new Set(rows.filter((other) => presence[other] === Presence.absent)).size;
    if (count === 0) continue;
    const more = add(card, "span", "more", `${side === "above" ? "↑" : "↓"}${count}`);
    more.dataset.side = side;
    more.title = `${count} more ${side}, outside this neighbourhood`;
  }
}

/** A bar that shows what a folded block is made of. */
function addMix(card: HTMLElement, { picture, state, palette }: Look, { block }: BlockNode): void {
  const { family } = picture.scene.graph.data;
  const counts = new Map<string, number>();
  for (const row of block.rows) {
    const colour = state.overlay
      ? (state.overlay(row)?.color ?? palette.same)
      : palette[family[row]];
    counts.set(colour, (counts.get(colour) ?? 0) + 1);
  }
  const mix = add(card, "div", "mix");
  for (const [colour, count] of [...counts].sort((a, b) => b[1] - a[1]).slice(0, 16)) {
    Object.assign(add(mix, "i", "share").style, { flexGrow: count, background: colour });
  }
}

function addType(card: HTMLElement, { picture, state }: Look, row: Row): void {
  const [type, before] = typesOf(picture.scene, row, state.diffSide);
  if (!type) return;
  const label = add(card, "div", "type");
  label.title = type === before ? type : `${before} → ${type}`;
  label.dataset.row = String(row);
  const { depth } = picture.scene.nodes[Number(card.dataset.node)];
  label.style.background = `var(--graph-${depth === 0 ? "paper" : depth % 2 ? "frame" : "frame-inner"})`;
  for (const { text, style } of typeLabel(type, before)) {
    if (style === "plain") label.append(text);
    else add(label, "span", style, text);
  }
}
