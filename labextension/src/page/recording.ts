import type { Connection, Listener, Message } from "../explorer/connection";

/** A scene, and Python's replies to some requests about it. Bytes are in base64. */
export interface Recording {
  scene: string;
  /** `label` names the node whose value a reply holds. */
  replies: ({ request: Message; label?: string } & (
    | { content: unknown; buffers: string[] }
    | { error: string }
  ))[];
}

const MOST_LISTED = 12;

/** Answers a request with the first reply whose own request has no field that differs. */
export function recordedConnection({ scene, replies }: Recording): Connection {
  const listeners = new Set<Listener>();
  const answer = (message: Message) => {
    const { id } = message;
    const reply = replies.find(({ request }) =>
      Object.entries(request).every(([field, value]) => message[field] === value),
    );
    const error = notSaved(replies, message);
    for (const listener of listeners) {
      if (!reply) listener({ type: "error", id, error, code: "no-value" }, []);
      else if ("error" in reply)
        listener({ type: "error", id, error: reply.error, code: "failed" }, []);
      else listener({ type: "reply", id, content: reply.content }, reply.buffers.map(bytes));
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

/** Tells the reader where the values are. */
function notSaved(replies: Recording["replies"], { type, graph, row }: Message): string {
  const saved = replies.map(({ request }) => request).filter((each) => each.graph === graph);
  if (saved.some((each) => each.type === type && each.row === row)) {
    return "This file does not hold the value on this run.";
  }
  const ids = [
    ...new Set(replies.flatMap(({ request, label }) => (request.graph === graph && label) || [])),
  ];
  if (ids.length === 0) return "This file was saved without values.";
  if (ids.length > MOST_LISTED)
    ids.splice(MOST_LISTED, Infinity, `${ids.length - MOST_LISTED} more`);
  return `This file holds values only for ${new Intl.ListFormat("en").format(ids)}.`;
}

function bytes(base64: string): DataView {
  const text = atob(base64);
  const decoded = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) decoded[at] = text.charCodeAt(at);
  return new DataView(decoded.buffer);
}
