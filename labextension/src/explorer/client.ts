import { signal } from "@preact/signals";
import type { Connection, Message } from "./connection";

/** Python accepts a request at once, unless a cell is running. */
const BUSY_AFTER_MS = 700;
/** Only a failed send reveals a dead kernel, so keep sending while a reply is due. */
const PING_EVERY_MS = 1500;

export interface Reply<T> {
  content: T;
  buffers: DataView[];
}

export type Status<T> =
  | { phase: "sent" | "busy" | "dead" | "cancelled" }
  | { phase: "running"; done: number; total: number }
  | { phase: "failed"; error: string; code: string }
  | ({ phase: "done" } & Reply<T>);

interface Pending {
  message: Message;
  report(status: Status<never>): void;
  busyTimer: number;
}

/** Pairs requests with their replies, and drops the replies that nobody waits for any more. */
export class Client {
  readonly dead = signal(false);
  /** Grows whenever the inputs change, in Python or in any view. */
  readonly inputsRevision = signal(0);
  readonly #connection: Connection;
  readonly #onGranted?: (request: Message) => void;
  readonly #pending = new Map<string, Pending>();
  // Every view of a widget hears every reply, so request IDs must differ between views.
  readonly #prefix = Math.random().toString(36).slice(2);
  readonly #stopListening: () => void;
  readonly #pingTimer: number;
  #count = 0;

  /** `onGranted` hears of each request that succeeds. */
  constructor(connection: Connection, onGranted?: (request: Message) => void) {
    this.#onGranted = onGranted;
    this.#connection = connection;
    this.#stopListening = connection.listen((message, buffers) => this.#receive(message, buffers));
    this.#pingTimer = setInterval(() => {
      if (this.#pending.size > 0) this.notify({ type: "ping" });
    }, PING_EVERY_MS);
  }

  /** Reports each step of the request until it ends. Returns the function that cancels it. */
  request<T>(message: Message, report: (status: Status<T>) => void): () => void {
    const id = `${this.#prefix}-${this.#count++}`;
    const busyTimer = setTimeout(() => report({ phase: "busy" }), BUSY_AFTER_MS);
    this.#pending.set(id, { message, report, busyTimer });
    report({ phase: "sent" });
    this.notify({ ...message, id });
    return () => {
      if (this.#forget(id)) this.notify({ type: "cancel", id });
    };
  }

  /** Sends a message that has no reply. */
  notify(message: Message): void {
    try {
      this.#connection.send(message);
    } catch {
      this.dead.value = true;
      for (const id of [...this.#pending.keys()]) this.#forget(id)?.report({ phase: "dead" });
    }
  }

  dispose(): void {
    for (const id of [...this.#pending.keys()]) {
      if (this.#forget(id)) this.notify({ type: "cancel", id });
    }
    clearInterval(this.#pingTimer);
    this.#stopListening();
  }

  #receive(message: Message, buffers: DataView[]): void {
    this.dead.value = false;
    if (message.type === "inputs-changed") this.inputsRevision.value++;
    const id = String(message.id);
    const pending = this.#pending.get(id);
    if (!pending) return;
    if (message.type === "progress") {
      clearTimeout(pending.busyTimer);
      pending.report({
        phase: "running",
        done: Number(message.done),
        total: Number(message.total),
      });
      return;
    }
    this.#forget(id);
    if (message.type === "reply") this.#onGranted?.(pending.message);
    pending.report(
      message.type === "reply"
        ? { phase: "done", content: message.content as never, buffers }
        : { phase: "failed", error: String(message.error), code: String(message.code) },
    );
  }

  #forget(id: string): Pending | undefined {
    const pending = this.#pending.get(id);
    clearTimeout(pending?.busyTimer);
    this.#pending.delete(id);
    return pending;
  }
}
