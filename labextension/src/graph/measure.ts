import type { LayoutInput } from "../layout/types";
import { type Caption, captionOf, typesOf } from "./captions";
import type { DiffSide } from "./graph";
import { inputsAtTop, weightsOf } from "./importance";
import type { Scene, SceneNode } from "./scene";
import { textOf, typeLabel } from "./type-label";
import type { Row } from "./types";

export const SANS = 'system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif';
const MONO = 'ui-monospace, SFMono-Regular, Menlo, Consolas, "Liberation Mono", monospace';

/** The style sheet gets these as variables, so that boxes are measured as they are drawn. */
export const FONTS = {
  title: `600 12px ${SANS}`,
  note: `400 11px ${SANS}`,
  code: `400 10px ${MONO}`,
} as const;

export const BOX = { head: 26, line: 15, foot: 4, padding: 9, gap: 6, chevron: 18 } as const;

export type TextWidth = (text: string, font: keyof typeof FONTS) => number;

export function canvasTextWidth(): TextWidth {
  const measurer = (font: string) => {
    const context = new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;
    context.font = font;
    const widths = new Map<string, number>();
    return (text: string) => {
      const width = widths.get(text) ?? context.measureText(text).width;
      widths.set(text, width);
      return width;
    };
  };
  const fonts = {
    title: measurer(FONTS.title),
    note: measurer(FONTS.note),
    code: measurer(FONTS.code),
  };
  const cell = fonts.code("0");
  return (text, font) =>
    font === "code" && /^[ -~]*$/.test(text) ? cell * text.length : fonts[font](text);
}

/** The row whose type is written under each node, or -1. */
export function labelledRows({ nodes }: Scene): Int32Array {
  return Int32Array.from(nodes, (node) => {
    if (node.kind === "expr") return node.row;
    return node.kind === "folded" && node.results.length === 1 ? node.results[0] : -1;
  });
}

/** Sizes every node to fit all sides of a diff, so that switching sides moves nothing. */
export function measureScene(scene: Scene, textWidth: TextWidth): LayoutInput {
  const { nodes, edges, graph } = scene;
  const sides: DiffSide[] = graph.data.diff ? ["merged", "before"] : ["merged"];
  const labelWidths = new Map<string, number>();
  const labelWidth = (row: Row) => {
    const [type, before] = row < 0 ? ["", ""] : typesOf(scene, row, "merged");
    if (!type && !before) return 0;
    const key = type === before ? type : `${before}\n${type}`;
    const width = labelWidths.get(key) ?? textWidth(textOf(typeLabel(type, before)), "code");
    labelWidths.set(key, width);
    return Math.ceil(width);
  };

  const width = new Float64Array(nodes.length);
  const height = new Float64Array(nodes.length);
  nodes.forEach((node, index) => {
    for (const side of sides) {
      const caption = captionOf(scene, node, side);
      const lines = caption.lines.length;
      width[index] = Math.max(width[index], captionWidth(node, caption, textWidth));
      height[index] = Math.max(height[index], BOX.head + (lines && lines * BOX.line + BOX.foot));
    }
  });
  return {
    parent: new Int32Array(nodes.map((node) => node.parent)),
    width,
    height,
    labelWidth: Float64Array.from(labelledRows(scene), labelWidth),
    weight: weightsOf(scene),
    atTop: inputsAtTop(scene),
    // An edge that closes a cycle is laid out backwards, in a lane of its own.
    source: new Int32Array(edges.map(({ source, target }) => Math.min(source, target))),
    target: new Int32Array(edges.map(({ source, target }) => Math.max(source, target))),
    value: new Int32Array(edges.map((e, index) => (e.source < e.target ? e.value : -1 - index))),
  };
}

function captionWidth(node: SceneNode, caption: Caption, textWidth: TextWidth): number {
  const spaced = (text: string, font: keyof typeof FONTS) =>
    text ? textWidth(text, font) + BOX.gap : 0;
  let width = textWidth(caption.prefix, "note") + textWidth(caption.title, "title");
  width += spaced(caption.badge, "code") + spaced(caption.note, "note");
  if ("block" in node) width += BOX.chevron + BOX.padding;
  for (const { badge, text, type } of caption.lines) {
    width = Math.max(width, spaced(badge, "code") + textWidth(text, "code") + spaced(type, "code"));
  }
  if (node.kind === "folded") width = Math.max(width, 130);
  return 2 * Math.ceil(width / 2 + BOX.padding + 1);
}
