import type { Connection, Listener, Message } from "../explorer/connection";

/** A scene, and Python's replies to some requests about it. Bytes are in base64. */
export interface Recording {
  scene: string;
  replies: { request: Message; content: unknown; buffers: string[] }[];
}

const NOT_SAVED =
  "This file holds no value for this node. To add it, save with inputs= and previews=.";

/** Answers a request with the first reply whose own request has no field that differs. */
export function recordedConnection({ scene, replies }: Recording): Connection {
  const listeners = new Set<Listener>();
  const answer = (message: Message) => {
    const { id } = message;
    const reply = replies.find(({ request }) =>
      Object.entries(request).every(([field, value]) => message[field] === value),
    );
    for (const listener of listeners) {
      if (reply) listener({ type: "reply", id, content: reply.content }, reply.buffers.map(bytes));
      else listener({ type: "error", id, error: NOT_SAVED, code: "no-value" }, []);
    }
  };
  return {
    scene: bytes(scene),
    live: false,
    send: (message) => queueMicrotask(() => answer(message)),
    listen(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

function bytes(base64: string): DataView {
  const text = atob(base64);
  const decoded = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) decoded[at] = text.charCodeAt(at);
  return new DataView(decoded.buffer);
}
