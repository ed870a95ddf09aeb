import type { Signal } from "@preact/signals";

/** A JSON message between the page and Python's `RequestHandler`. */
export type Message = { type: string; [field: string]: unknown };

export type Listener = (message: Message, buffers: DataView[]) => void;

/** The user's wish to hold the model against another. Without a `path`, they are asked for one. */
export interface Against {
  path?: string;
  /** A comparison of the numbers, rather than a diff. */
  numbers?: boolean;
}

/** All that the explorer needs of its host: a widget, a JupyterLab document or an offline page. */
export interface Connection {
  /** What Python's `encode_scene` returned. */
  scene: ArrayBufferView;
  /** False where no Python stands behind the page, which hides the controls that need it. */
  live: boolean;
  /** Throws if the kernel is gone. */
  send(message: Message): void;
  /** Returns the function that stops listening. */
  listen(listener: Listener): () => void;
  /** Tells this explorer from the others, so that the user's work on it outlasts a reload. */
  name?: string;
  /** IDs, for a host that shares them. Both sides read and write them. */
  shared?: Record<"selection" | "cuts", Signal<readonly number[]>>;
  /** The step of a trace that the shared IDs belong to, or null for its input. */
  step?: {
    get(): number | null;
    set(step: number | null): void;
    /** Returns the function that stops listening. */
    listen(onChange: () => void): () => void;
  };
  /** Given by a host that has no cell and no `w`. `reopen` starts over on a new kernel. */
  document?: { reopen(): void };
  /** Set by the host when its user asks for that, and cleared by the explorer that takes it up. */
  against?: Signal<Against | null>;
}

/** The connection to an opened piece, whose messages travel inside those of its parent. */
export function pieceConnection(parent: Connection, piece: number, scene: DataView): Connection {
  return {
    scene,
    live: parent.live,
    document: parent.document,
    send: (message) => parent.send({ type: "piece", piece, message }),
    listen: (listener) =>
      parent.listen((outer, buffers) => {
        if (outer.type === "piece" && outer.piece === piece) {
          listener(outer.message as Message, buffers);
        }
      }),
  };
}
