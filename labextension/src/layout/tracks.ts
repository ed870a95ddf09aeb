import { Skyline } from "./ranges";

/** The horizontal run of one net in the gap between two ranks. */
export interface Run {
  /** Where it comes down into the gap, and where it goes down out of it. */
  from: number;
  to: number[];
  track: number;
}

/** Verticals nearer than this would read as one line. */
const NEAR = 4;

/** Gives the runs of one gap tracks, from 0 at the top, so that none overlap. Returns how many. */
export function assignTracks(runs: readonly Run[]): number {
  if (runs.length <= 1) return runs.length;
  const spans = new Map(runs.map((run) => [run, spanOf(run)]));
  const ends = [...new Set([...spans.values()].flat())].sort((a, b) => a - b);
  const position = new Map(ends.map((x, index) => [x, index]));
  const taken = new Skyline(ends.length);
  let count = 0;
  for (const run of leaversFirst(runs.toSorted(compareRuns))) {
    const [first, last] = (spans.get(run) ?? []).map((x) => position.get(x) ?? 0);
    run.track = Math.max(taken.highest(first, last), -1) + 1;
    taken.raise(first, last, run.track);
    count = Math.max(count, run.track + 1);
  }
  return count;
}

function spanOf({ from, to }: Run): number[] {
  const left = to.reduce((a, b) => Math.min(a, b), from);
  const right = to.reduce((a, b) => Math.max(a, b), from);
  return [left - NEAR, right + NEAR];
}

/** Of two runs that go the same way, the one that starts further along goes above: no crossing. */
function compareRuns(a: Run, b: Run): number {
  const direction = (run: Run) => Math.sign(run.to[0] - run.from);
  return direction(a) - direction(b) || direction(a) * (b.from - a.from);
}

/** Moves a run that leaves a vertical above any run that turns down into the same vertical. */
function leaversFirst(runs: readonly Run[]): Run[] {
  const slot = (x: number) => Math.round(x / NEAR);
  const leaving = new Map(runs.map((run) => [slot(run.from), run]));
  const ordered: Run[] = [];
  const seen = new Set<Run>();
  const stack = runs.toReversed().map((run) => ({ run, expanded: false }));
  for (let next = stack.pop(); next; next = stack.pop()) {
    const { run, expanded } = next;
    if (expanded) ordered.push(run);
    if (seen.has(run)) continue;
    seen.add(run);
    stack.push({ run, expanded: true });
    for (const x of run.to) {
      for (const step of [-1, 0, 1]) {
        const other = leaving.get(slot(x) + step);
        if (other && Math.abs(other.from - x) < NEAR) stack.push({ run: other, expanded: false });
      }
    }
  }
  return ordered;
}
