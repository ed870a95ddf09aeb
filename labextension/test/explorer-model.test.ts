import { describe, expect, test } from "vitest";
import { operandsOf } from "../src/explorer/model/merge";
import { decodeScene } from "../src/explorer/model/scene";
import { search } from "../src/explorer/model/search";
import { Shown } from "../src/explorer/model/shown";
import { textLines, tokenize } from "../src/explorer/model/text";
import { sceneOf } from "./explorer-scenes";

describe("search", () => {
  const shown = new Shown(
    sceneOf([
      [
        ["nn.bias_add", [], "f32[1,128]", "/layer.0/Bias"],
        ["onnx.Add", [0], "bf16[batch,12]", "/layer.1/Add"],
        ["cast", [1], "f16[1,12]", "Größe (a+b)"],
      ],
    ]),
  );
  test.each([
    ["add", [1, 0]],
    ["%1", [1]],
    ["float16", [2]],
    ["bfloat16", [1]],
    ["12", [1, 2]],
    ["1x128", [0]],
    ["(1, 12)", [2]],
    ["batch", [1]],
    ["layer.0 add", [0]],
    ["GRÖßE (a+", [2]],
    ["%7", []],
    ["  ", []],
  ])("%s finds %j", (query, rows) => expect(search(shown, "merged", query)).toEqual(rows));
});

describe("a diff", () => {
  const shown = new Shown(
    sceneOf(
      [
        [
          ["a", []],
          ["gone", [0]],
          ["b", [1]],
          ["c", [2]],
        ],
        [
          ["a", []],
          ["b", [0]],
          ["c", [1]],
          ["new", [2]],
        ],
      ],
      [
        [0, 0, "same"],
        [2, 1, "changed"],
        [3, 2, "same"],
      ],
    ),
  );

  test("has each expression once, in order, with old and new edges", () => {
    const { op, id, diff } = shown.data;
    expect(op).toEqual(["a", "gone", "b", "c", "new"]);
    expect(id).toEqual([0, 1, 1, 2, 3]);
    expect(diff?.state).toEqual(["same", "removed", "changed", "same", "added"]);
    expect(operandsOf(shown.data, 2)).toEqual([0, 1]);
    expect(diff?.operandState).toEqual(["removed", "added", "removed", "same", "added"]);
  });

  test("gives IDs of the version asked for", () => {
    expect(shown.ids([1, 2])).toEqual([1]);
    expect(shown.ids([1, 2], 0)).toEqual([1, 2]);
    expect(search(shown, "merged", "%1")).toEqual([2, 1]);
    expect(search(shown, "before", "%1")).toEqual([1]);
  });

  test("as text ignores renumbering", () => {
    expect(textLines(shown, "merged").map(({ mark, text }) => mark + text)).toEqual([
      "%0 = a",
      "−%1 = gone",
      "−%2 = b",
      "+%1 = b",
      "%2 = c",
      "+%3 = new",
    ]);
  });

  test("does not rewire the users of a constant that only one version shares", () => {
    const { data } = new Shown(
      sceneOf(
        [
          [
            ["constant", []],
            ["add", [0, 0]],
          ],
          [
            ["constant", []],
            ["constant", []],
            ["add", [0, 1]],
          ],
        ],
        [
          [0, 0, "same"],
          [0, 1, "same"],
          [1, 2, "same"],
        ],
      ),
    );
    expect(data.diff?.operandState).toEqual(["same", "same"]);
  });
});

test("highlighting loses no character", () => {
  const line = '%3 = nn.pad(%a/b:0, -1e-05f, mode="a\\"b") /* ty=é */;';
  const tokens = tokenize(line);
  expect(tokens.map(({ text }) => text).join("")).toBe(line);
  expect(tokens.filter(({ kind }) => kind !== "plain").map(Object.values)).toEqual([
    ["value", "%3"],
    ["op", "nn.pad"],
    ["value", "%a/b:0"],
    ["number", "-1e-05f"],
    ["string", '"a\\"b"'],
    ["comment", "/* ty=é */"],
  ]);
});

test("a scene of another version is refused", async () => {
  const packed = new Blob(['{"version": 99}']).stream().pipeThrough(new CompressionStream("gzip"));
  const bytes = new DataView(await new Response(packed).arrayBuffer());
  await expect(decodeScene(bytes)).rejects.toThrow("version 99");
});
