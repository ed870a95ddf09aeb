import { expect, test } from "vitest";
import type { Step } from "../src/explorer/debug/model";
import { Stops } from "../src/explorer/debug/stops";
import type { Scene } from "../src/explorer/model/scene";

const step = (before: number, after: number, pairs: Step["pairs"]) =>
  ({ before, after, pairs }) as Step;
const scene = { graphs: [{ columns: { id: [0, 1] } }] } as Scene;

// The first pass puts a node ahead of the two, and the second drops the one in the middle.
const steps = [
  step(0, 1, [
    [0, 1, "same"],
    [1, 2, "changed"],
  ]),
  step(1, 2, [
    [0, 0, "same"],
    [2, 1, "retyped"],
  ]),
  step(2, 2, [
    [0, 0, "same"],
    [1, 1, "same"],
  ]),
];

function states(stops: Stops, stop: number, now: number) {
  const history = stops.history(stops.sighting(stop, -1, now), stop);
  return history.map((node) => node && `${node.state} ${node.now}`);
}

test("a history runs both ways, for as long as the node exists", () => {
  const stops = new Stops(scene, steps);
  expect(states(stops, 2, 1)).toEqual(["same 1", "changed 2", "retyped 1", "same 1"]);
  expect(states(stops, 0, 0)).toEqual(["same 0", "same 1", "removed -1", null]);
  expect(states(stops, 3, 0)).toEqual([null, "added 0", "same 0", "same 0"]);
});

test("a history does not cross to a pass that ran on another module", () => {
  const stops = new Stops(scene, [steps[0], step(2, 3, [[1, 1, "same"]])]);
  expect(states(stops, 0, 0)).toEqual(["same 0", "same 1", null]);
  expect(states(stops, 2, 1)).toEqual([null, null, "same 1"]);
});
