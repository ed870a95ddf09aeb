import { Skyline } from "./ranges";

/** The horizontal run of one net in the gap between two ranks. */
export interface Run {
  /** Where it comes down into the gap, and where it goes down out of it. */
  from: number;
  to: number[];
  track: number;
  /** Where it must step aside to at once, because another run takes over its vertical. */
  sidestep?: number;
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
  const leavers = leaversOf(runs);
  let count = 0;
  for (const run of leaversFirst(runs.toSorted(compareRuns), leavers)) {
    const [first, last] = (spans.get(run) ?? []).map((x) => position.get(x) ?? 0);
    run.track = Math.max(taken.highest(first, last), -1) + 1;
    taken.raise(first, last, run.track);
    count = Math.max(count, run.track + 1);
  }
  // Of two runs that swap places, only one can be on top.
  for (const run of runs) {
    for (const x of run.to) {
      for (const other of leavers(x)) {
        if (other.track > run.track) other.sidestep = x + Math.sign(other.to[0] - x) * 1.25 * NEAR;
      }
    }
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

/** Returns a look-up of the runs that come down into the gap at about some x. */
function leaversOf(runs: readonly Run[]): (x: number) => Run[] {
  const byPixel = new Map(runs.map((run) => [Math.round(run.from), run]));
  const steps = Array.from({ length: 2 * NEAR - 1 }, (_, index) => index + 1 - NEAR);
  return (x) => steps.flatMap((step) => byPixel.get(Math.round(x) + step) ?? []);
}

/** Moves a run that leaves a vertical above any run that turns down into the same vertical. */
function leaversFirst(runs: readonly Run[], leavers: (x: number) => Run[]): Run[] {
  const ordered: Run[] = [];
  const seen = new Set<Run>();
  const stack = runs.toReversed().map((run) => ({ run, expanded: false }));
  for (let next = stack.pop(); next; next = stack.pop()) {
    const { run, expanded } = next;
    if (expanded) ordered.push(run);
    if (seen.has(run)) continue;
    seen.add(run);
    stack.push({ run, expanded: true });
    for (const other of run.to.flatMap(leavers)) stack.push({ run: other, expanded: false });
  }
  return ordered;
}
