import fc from "fast-check";
import { expect, test } from "vitest";
import { INFINITY_COLOR, NAN_COLOR, valueScale } from "../src/explorer/colors";
import { formatFloat32, formatNumber, formatQuantity } from "../src/explorer/format";
import {
  closeUp,
  modesFor,
  panned,
  ROLES,
  whole,
  withMode,
  zoomed,
} from "../src/explorer/preview/slicing";

const shapes = fc.array(fc.constantFrom(1, 2, 3, 7, 100, 5000), { minLength: 2, maxLength: 5 });

test("any switch of mode, zoom and pan stays inside the tensor", () => {
  const moves = fc.array(
    fc.tuple(fc.nat(), fc.constantFrom(0.25, 2, 4), fc.integer({ min: -3, max: 3 })),
  );
  const property = fc.property(shapes, moves, (shape, steps) => {
    const long = shape.flatMap((size, axis) => (size > 1 ? axis : []));
    fc.pre(long.length > 1);
    let slicing = whole("heatmap", long.slice(-2), Array(shape.length).fill(0), shape);
    for (const [choice, factor, by] of steps) {
      const modes = modesFor(shape);
      slicing = withMode(slicing, modes[choice % modes.length], shape);
      slicing = panned(zoomed(slicing, shape, factor), shape, by, -by);
      const { mode, axes, start, counts } = slicing;
      expect(new Set(axes).size).toBe(ROLES[mode].length);
      axes.forEach((axis, at) => {
        expect(start[axis]).toBeGreaterThanOrEqual(0);
        expect(start[axis] + counts[at]).toBeLessThanOrEqual(shape[axis]);
      });
      if (mode === "rgb") expect(shape[axes[0]]).toBe(3);
    }
  });
  fc.assert(property, { seed: 1 });
});

test("a close-up shows the element, in its own slice", () => {
  const shape = [9, 100, 100];
  const near = closeUp(whole("tiles", [0, 1, 2], [0, 0, 0], shape), shape, [7, 99, 50]);
  expect(near).toEqual({ mode: "heatmap", axes: [1, 2], start: [7, 96, 49], counts: [4, 4] });
});

test("signed data is centred on zero, and NaN and Inf have colours of their own", () => {
  const scale = valueScale(-1, 4);
  expect([scale.low, scale.high, scale.color(0)[3]]).toEqual([-4, 4, 0]);
  expect([NaN, -Infinity].map(scale.color)).toEqual([NAN_COLOR, INFINITY_COLOR]);
  expect(valueScale(0, 4).diverging).toBe(false);
});

test("one outlier does not make the other elements invisible", () => {
  const values = [-1000, ...Array(999).fill(2)];
  expect(valueScale(-1000, 2, values).color(2)[3]).toBeGreaterThan(30);
});

test("numbers read well", () => {
  const numbers = [0, 0.5, 1234.56, 123456.7, 1e6, 2.5e-7, -Infinity];
  expect(numbers.map((value) => formatNumber(value)).join(" ")).toBe(
    "0 0.5 1235 123457 1e6 2.5e-7 -inf",
  );
  expect(formatFloat32(Math.fround(0.1))).toBe("0.1");
  expect(formatQuantity(999_999, "B")).toBe("1 MB");
});
