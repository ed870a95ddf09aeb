/** The user's work on a graph as one state, which can be undone and outlasts a reload. */
import { batch, effect, type Signal, signal } from "@preact/signals";
import type { Vantage } from "../graph/types";
import type { Message } from "./connection";
import type { Scene } from "./model/scene";

const MOST_STEPS = 200;
const SAVE_AFTER_MS = 300;

/** The signals whose every change is a step to undo, by name. JSON must hold their values. */
type Tracked = Record<string, Signal<unknown>>;

interface Snapshot {
  values: Record<string, unknown>;
  /** In a trace, the stop that the rows belong to. */
  stop: number;
  vantage?: Vantage;
}

/** The requests that bring a new kernel to where the last one was. */
export type Setup = Partial<Record<"inputs" | "against", Message>>;

interface Subject {
  tracked: Tracked;
  stop: Signal<number>;
  goToStop(stop: number): void;
  restore(vantage: Vantage): void;
}

export class Work {
  readonly canUndo = signal(false);
  /** The folds and the camera, as the graph view last reported them. */
  vantage: Vantage | undefined;
  #setup: Setup = {};
  readonly #subject: Subject;
  readonly #key: string | undefined;
  readonly #past: Snapshot[] = [];
  readonly #stopWatching: () => void;
  #future: Snapshot[] = [];
  #now: Snapshot;
  #isStepOpen = false;
  #saveTimer = 0;

  /** Takes up what was stored under `key`, if there is one, for as long as the browser's tab lasts. */
  constructor(subject: Subject, key: string | undefined) {
    this.#subject = subject;
    this.#key = key;
    const stored = key && storage((store) => JSON.parse(store.getItem(key) ?? "null"));
    if (stored) this.#apply(stored);
    this.#setup = stored?.setup ?? {};
    this.#now = this.#snapshot();
    this.#stopWatching = effect(() => {
      const next = this.#snapshot();
      if (isAlike(next, this.#now)) return;
      this.step();
      this.#now = next;
      this.#saveSoon();
    });
    addEventListener("pagehide", this.#save);
  }

  /** Makes what happens from here on a step of its own. One gesture may change several things. */
  step(): void {
    if (this.#isStepOpen) return;
    this.#isStepOpen = true;
    queueMicrotask(() => {
      this.#isStepOpen = false;
    });
    this.#past.push({ ...this.#now, vantage: this.vantage });
    this.#past.splice(0, this.#past.length - MOST_STEPS);
    this.#future = [];
    this.canUndo.value = true;
  }

  get setup(): Setup {
    return this.#setup;
  }

  /** Undo leaves these alone. */
  remember(change: Setup): void {
    this.#setup = { ...this.#setup, ...change };
    this.#save();
  }

  moved(vantage: Vantage): void {
    this.vantage = vantage;
    this.#saveSoon();
  }

  undo(): void {
    this.#travel(this.#past, this.#future);
  }

  redo(): void {
    this.#travel(this.#future, this.#past);
  }

  dispose(): void {
    this.#stopWatching();
    removeEventListener("pagehide", this.#save);
    this.#save();
  }

  #travel(from: Snapshot[], to: Snapshot[]): void {
    const wanted = from.pop();
    if (!wanted) return;
    to.push(this.#snapshot());
    this.#now = wanted;
    this.#apply(wanted);
    if (wanted.vantage) this.#subject.restore(wanted.vantage);
    this.canUndo.value = this.#past.length > 0;
    this.#saveSoon();
  }

  #snapshot(): Snapshot {
    const { tracked, stop } = this.#subject;
    const values = Object.entries(tracked).map(([name, each]) => [name, each.value]);
    return { values: Object.fromEntries(values), stop: stop.value, vantage: this.vantage };
  }

  #apply({ values, stop, vantage }: Snapshot): void {
    this.vantage = vantage;
    batch(() => {
      this.#subject.goToStop(stop);
      for (const [name, each] of Object.entries(this.#subject.tracked)) {
        if (name in values) each.value = values[name];
      }
    });
  }

  #saveSoon(): void {
    this.#saveTimer ||= setTimeout(this.#save, SAVE_AFTER_MS);
  }

  readonly #save = (): void => {
    clearTimeout(this.#saveTimer);
    this.#saveTimer = 0;
    const key = this.#key;
    const stored = { ...this.#snapshot(), setup: this.#setup };
    if (key) storage((store) => store.setItem(key, JSON.stringify(stored)));
  };
}

const isAlike = (one: Snapshot, other: Snapshot): boolean =>
  one.stop === other.stop && JSON.stringify(one.values) === JSON.stringify(other.values);

/** A sandboxed page has no storage, and a full one takes no more. The explorer works without. */
function storage<T>(use: (store: Storage) => T): T | undefined {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}

/** Rows mean nothing in another graph, and a new fault or mark must not open on an old view. */
export function storageKey(
  name: string,
  { graphs, finding, verdict, overlays, highlight }: Scene,
): string {
  const shapes = graphs.map(({ operands, columns }) => [operands, columns.id.length]);
  const text = JSON.stringify([shapes, finding, verdict?.first, overlays, highlight]);
  let sum = 0;
  for (let at = 0; at < text.length; at++) sum = (31 * sum + text.charCodeAt(at)) | 0;
  return `irviz:${name}:${sum}`;
}
