import { expect, test } from "vitest";
import { Camera, READABLE_ZOOM } from "../../src/graph/camera";
import { openingPose, poseKeepingBlock, poseKeepingPlace } from "../../src/graph/framing";
import { pairRows } from "../../src/graph/pairing";
import type { Picture } from "../../src/graph/picture";
import type { BlockNode } from "../../src/graph/scene";
import { chainOf, dataOf, foldedTo, pictureOf, sceneOf } from "./graphs";

function cameraOn(picture: Picture, node = 0): Camera {
  const camera = new Camera(() => {});
  camera.resize(800, 500);
  camera.bounds = picture.bounds;
  camera.jumpTo({
    x: picture.rectOf(node).left + 30,
    y: picture.rectOf(node).top + 40,
    zoom: 0.75,
  });
  return camera;
}

function cornerOnScreen(camera: Camera, picture: Picture, node: number): number[] {
  const { left, top } = picture.rectOf(node);
  return [camera.screenX(left), camera.screenY(top)].map(Math.round);
}

test("a large graph opens on its input, at a readable zoom", () => {
  const picture = pictureOf(sceneOf(chainOf(500)));
  const camera = cameraOn(picture, 300);
  camera.jumpTo(openingPose(picture, camera));
  expect(camera.zoom).toBeGreaterThanOrEqual(READABLE_ZOOM);
  expect(picture.nodes.within(camera.area)).toContain(0);
});

test("unfolding keeps the block's corner still", () => {
  const rows = chainOf(41, (row) => ({ scope: `layer.${(row - 1) >> 3}` }));
  const folds = foldedTo(0);
  const folded = pictureOf(sceneOf(rows, {}, folds));
  const { block } = folded.scene.nodes[3] as BlockNode;
  folds.set(block, false);
  const open = pictureOf(sceneOf(rows, {}, folds));
  const camera = cameraOn(folded, 3);
  const corner = cornerOnScreen(camera, folded, 3);
  Object.assign(camera, poseKeepingBlock(block, folded, open, camera));
  expect(open.scene.nodes[3].kind).toBe("frame");
  expect(cornerOnScreen(camera, open, 3)).toEqual(corner);
});

test("new data keeps the boxes in view where they were, though their numbers change", () => {
  const before = chainOf(60, (row) => ({ name: `n${row}` }));
  const after = chainOf(50, (row) => ({ name: `n${row + 10}` }));
  const [old, next] = [before, after].map((rows) => pictureOf(sceneOf(rows)));
  const oldRows = pairRows(dataOf(before), dataOf(after));
  const camera = cameraOn(old, 40);
  const corner = cornerOnScreen(camera, old, 40);
  Object.assign(
    camera,
    poseKeepingPlace(old, next, camera, [], (row) => oldRows[row]),
  );
  expect(cornerOnScreen(camera, next, 30)).toEqual(corner);
});

test("zooming keeps the point under the pointer still", () => {
  const camera = cameraOn(pictureOf(sceneOf(chainOf(100))), 50);
  const [x, y] = camera.toGraph(380, 120);
  camera.zoomBy(1.7, 380, 120);
  expect(camera.zoom).toBeCloseTo(1.275);
  expect([camera.screenX(x), camera.screenY(y)].map(Math.round)).toEqual([380, 120]);
});

test("the graph cannot be panned out of sight", () => {
  const picture = pictureOf(sceneOf(chainOf(100)));
  const camera = cameraOn(picture);
  camera.panBy(1e6, -1e6);
  expect(picture.nodes.within(camera.area)).toContain(0);
});
