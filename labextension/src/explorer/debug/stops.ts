/** The stops of a timeline, and the way of a node through them. */
import type { DiffState } from "../../graph/types";
import type { Scene } from "../model/scene";
import type { Step } from "./model";

/** A node at one stop: its rows before and after the step, each -1 if it is not there. */
export interface Sighting {
  old: number;
  now: number;
  state: DiffState;
}

interface Index {
  byOld: Map<number, Sighting>;
  byNow: Map<number, Sighting>;
}

export const stopOf = (step: number | null | undefined): number => (step ?? -1) + 1;

/** Stop 0 is the input, as a step that changes nothing. The passes follow it. */
export class Stops {
  readonly list: Step[];
  readonly #scene: Scene;
  readonly #indices: Index[] = [];

  constructor(scene: Scene, steps: Step[]) {
    const input: Step = {
      name: "input",
      seconds: 0,
      before: 0,
      after: 0,
      pairs: scene.graphs[0].columns.id.map((_, row) => [row, row, "same"]),
      counts: { added: 0, removed: 0, changed: 0, retyped: 0 },
      notes: [],
      otherFunctions: [],
      error: "",
    };
    this.list = [input, ...steps];
    this.#scene = scene;
  }

  /** The diff across one stop. The user's marks name nodes of the last version only. */
  sceneAt(stop: number): Scene {
    const { name, before, after, pairs, notes } = this.list[stop];
    const isLast = after === this.#scene.graphs.length - 1;
    return {
      ...this.#scene,
      ...(isLast ? {} : { highlight: null, overlays: [] }),
      title: stop === 0 ? "Before any pass" : name,
      versions: [before, after],
      pairs,
      notes,
    };
  }

  /** The node that has the row `now` after the step, or else the row `old` before it. */
  sighting(stop: number, old: number, now: number): Sighting {
    const { byOld, byNow } = this.#index(stop);
    if (now >= 0) return byNow.get(now) ?? { old: -1, now, state: "added" };
    return byOld.get(old) ?? { old, now: -1, state: "removed" };
  }

  /** The same node at another stop, or null if it does not exist there. */
  follow(node: Sighting, from: number, to: number): Sighting | null {
    const by = to > from ? 1 : -1;
    let seen: Sighting | null = node;
    for (let stop = from; seen && stop !== to; stop += by) seen = this.#next(seen, stop, by);
    return seen;
  }

  /** The node at every stop. */
  history(node: Sighting, stop: number): (Sighting | null)[] {
    const seen = this.list.map((_, at) => (at === stop ? node : null));
    for (const by of [1, -1] as const) {
      for (let at = stop, last = seen[at]; last && at + by in seen; at += by) {
        last = seen[at + by] = this.#next(last, at, by);
      }
    }
    return seen;
  }

  #next({ old, now }: Sighting, stop: number, by: 1 | -1): Sighting | null {
    const earlier = Math.min(stop, stop + by);
    // An instrument also records passes that ran on another module altogether.
    if (this.list[earlier].after !== this.list[earlier + 1].before) return null;
    if (by > 0) return now < 0 ? null : this.sighting(stop + 1, now, -1);
    return old < 0 ? null : this.sighting(stop - 1, -1, old);
  }

  #index(stop: number): Index {
    if (!this.#indices[stop]) {
      const seen = this.list[stop].pairs.map(([old, now, state]) => ({ old, now, state }));
      this.#indices[stop] = {
        byOld: new Map(seen.map((each) => [each.old, each])),
        byNow: new Map(seen.map((each) => [each.now, each])),
      };
    }
    return this.#indices[stop];
  }
}
