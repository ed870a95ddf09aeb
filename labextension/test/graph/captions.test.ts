import { expect, test } from "vitest";
import { captionOf } from "../../src/graph/captions";
import { textOf, typeLabel } from "../../src/graph/type-label";
import { foldedTo, type RowSpec, sceneOf } from "./graphs";

const dynamicIn = (type: string) =>
  typeLabel(type).flatMap(({ text, style }) => (style === "dynamic" ? text : []));

test.each([
  ["f32[1,3,224,224]", []],
  ["f32[]", []],
  ["f32[batch,12,?]", ["batch", "?"]],
  ["f32[min(n, 512),2*n]", ["min(n, 512)", "2*n"]],
  ["(f32[n], i64[3,m])", ["n", "m"]],
  ["?", []],
])("the dynamic dimensions of %s stand out", (type, dimensions) => {
  expect(dynamicIn(type)).toEqual(dimensions);
  expect(textOf(typeLabel(type))).toBe(type);
});

test("a long type has its dimension names shortened, and a huge one is cut", () => {
  expect(textOf(typeLabel("f32[batch_size,12,sequence_length,sequence_length]"))).toBe(
    "f32[batch_size,12,sequence…,sequence…]",
  );
  expect(textOf(typeLabel(`(${"f32[1,2], ".repeat(500)})`)).length).toBeLessThan(70);
});

test("a changed type shows the dimensions that changed, or else both types", () => {
  expect(textOf(typeLabel("f32[1,128,384]", "f32[1,?,384]"))).toBe("f32[1,?→128,384]");
  expect(textOf(typeLabel("i8[4]", "f32[4]"))).toBe("f32[4]→i8[4]");
});

function lastCaption(rows: RowSpec[], side: "merged" | "before" = "merged") {
  const scene = sceneOf(rows);
  return captionOf(scene, scene.nodes[scene.nodeOfRow[rows.length - 1]], side);
}

test("a box lists weights by their last name and small constants by value", () => {
  const caption = lastCaption([
    {},
    { kind: "constant", name: "encoder.layer.0.weight", type: "f32[4,4]" },
    { kind: "constant", detail: "0.5", type: "f32[]" },
    { op: "onnx.Gemm", operands: [0, 1, 2] },
  ]);
  expect(caption).toMatchObject({
    badge: "%3",
    prefix: "onnx.",
    title: "Gemm",
    lines: [
      { badge: "%1", text: "weight", type: "f32[4,4]" },
      { badge: "%2", text: "0.5", type: "f32[]" },
    ],
  });
});

test("1 - x does not read as x - 1", () => {
  const lineFor = (operands: number[]) =>
    lastCaption([{}, { kind: "constant", detail: "1" }, { operands }]).lines[0].text;
  expect([lineFor([0, 1]), lineFor([1, 0])]).toEqual(["1", "1st: 1"]);
});

test("a box with very many constants counts the rest", () => {
  const { lines } = lastCaption([{ kind: "constant" }, { operands: Array(100).fill(0) }]);
  expect(lines.slice(7).map(({ text }) => text)).toEqual(["and 93 more"]);
});

test("the old side of a diff has the old numbers", () => {
  expect(lastCaption([{}, { operands: [0], state: "changed" }], "before").badge).toBe("%101");
});

test("a folded box lists its results if it has several", () => {
  const linesIfUsed = (operands: number[]) => {
    const types = ["f32[1]", "i8[2]", "f32[3]", "f32[4]"];
    const inner = types.map((type, at) => ({ operands: [at], scope: "a", type }));
    const scene = sceneOf([{}, ...inner, { operands }], {}, foldedTo(0));
    const { lines } = captionOf(scene, scene.nodes[scene.nodeOfRow[1]], "merged");
    return lines.map(({ badge, type }) => badge + type).filter(Boolean);
  };
  expect(linesIfUsed([2, 4])).toEqual(["%2i8[2]", "%4f32[4]"]);
  expect(linesIfUsed([4])).toEqual([]);
});
