import { afterEach, expect, test, vi } from "vitest";
import { Client } from "../src/explorer/client";
import type { Listener, Message } from "../src/explorer/connection";

afterEach(() => void vi.useRealTimers());

function connect() {
  vi.useFakeTimers();
  const kernel = { alive: true, received: [] as Message[], listeners: new Set<Listener>() };
  const client = new Client({
    scene: new Uint8Array(),
    live: true,
    send(message) {
      if (!kernel.alive) throw new Error("gone");
      kernel.received.push(message);
    },
    listen(listener) {
      kernel.listeners.add(listener);
      return () => kernel.listeners.delete(listener);
    },
  });
  const phases: string[] = [];
  const cancel = client.request({ type: "preview" }, ({ phase }) => phases.push(phase));
  const answer = (type: string, id = kernel.received[0].id) => {
    for (const listener of kernel.listeners) listener({ type, id }, []);
  };
  return { kernel, client, phases, cancel, answer };
}

test("a request that is not accepted soon is waiting for a busy kernel", () => {
  const { phases, answer } = connect();
  vi.advanceTimersByTime(5000);
  answer("progress");
  answer("reply");
  expect(phases).toEqual(["sent", "busy", "running", "done"]);
});

test("replies to other views and to cancelled requests are dropped", () => {
  const { kernel, phases, cancel, answer } = connect();
  answer("reply", "another view's");
  cancel();
  answer("reply");
  expect(phases).toEqual(["sent"]);
  expect(kernel.received[1]).toEqual({ type: "cancel", id: kernel.received[0].id });
});

test("a kernel that dies in the middle of a run is noticed", () => {
  const { kernel, client, phases, answer } = connect();
  answer("progress");
  kernel.alive = false;
  vi.advanceTimersByTime(5000);
  expect(phases).toEqual(["sent", "running", "dead"]);
  expect(client.dead.value).toBe(true);
});

test("disposing cancels the work and leaves no timer or listener", () => {
  const { kernel, client } = connect();
  client.dispose();
  expect(kernel.received.map(({ type }) => type)).toEqual(["preview", "cancel"]);
  expect([vi.getTimerCount(), kernel.listeners.size]).toEqual([0, 0]);
});
