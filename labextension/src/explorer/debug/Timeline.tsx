import { useLayoutEffect, useRef } from "preact/hooks";
import { DIFF_MARKS } from "../chrome/DiffBar";
import { IconButton } from "../controls";
import { formatCount, formatNumber } from "../format";
import type { ExplorerState } from "../state";
import { outcomeOf, type Step } from "./model";
import { stopOf } from "./stops";

const formatTime = (seconds: number): string =>
  seconds < 1
    ? `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`
    : `${formatNumber(seconds, 3)} s`;

/** The passes of a trace, in a row. */
export function Timeline({ state }: { state: ExplorerState }) {
  const { debug } = state;
  const [current, verdict] = [debug.stop.value, debug.verdict.value];
  const list = useRef<HTMLOListElement>(null);
  const step = (by: number) => debug.goToStop(debug.stop.value + by);

  // Another view of the same widget shares the selection, and so must share the step.
  const shared = state.connection.step;
  useLayoutEffect(() => shared?.listen(() => debug.goToStop(stopOf(shared.get()))), [shared]);
  useLayoutEffect(() => {
    const row = list.current;
    const button = row?.querySelector<HTMLElement>("[aria-current]");
    if (!row || !button) return;
    // `scrollIntoView` would scroll the notebook as well.
    row.scrollLeft = button.offsetLeft - (row.clientWidth - button.offsetWidth) / 2;
    if (row.matches(":focus-within")) button.focus({ preventScroll: true });
  }, [current]);
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
    event.preventDefault();
    step(event.key === "ArrowLeft" ? -1 : 1);
  };

  const nodes = state.debug.scene.graphs[0].columns.kind.filter((kind) => kind === "op").length;
  const diverging = verdict && outcomeOf(verdict) === "diverges" ? stopOf(verdict.step) : -1;
  return (
    <nav class="iv-bar iv-one-line" aria-label="Passes">
      <ol class="iv-timeline" ref={list} onKeyDown={onKeyDown}>
        {debug.stops.list.map((stop, at) => (
          <li key={at}>
            <button
              type="button"
              class="iv-stop"
              title={stop.error || stop.name}
              aria-current={at === current ? "step" : undefined}
              tabIndex={at === current ? 0 : -1}
              data-outcome={stop.error ? "failed" : at === diverging ? "diverges" : undefined}
              onClick={() => debug.goToStop(at)}
            >
              <i aria-hidden="true">{stop.error ? "✕" : at === diverging ? "≠" : ""}</i>
              <strong class="iv-clip">{stop.name}</strong>
              <span class="iv-stop-facts">
                {at === 0 ? <span>{formatCount(nodes)} nodes</span> : <Facts step={stop} />}
              </span>
            </button>
          </li>
        ))}
      </ol>
      <span class="iv-toolbar-end">
        <IconButton icon="left" label="Previous pass" shortcut="," onClick={() => step(-1)} />
        <IconButton icon="right" label="Next pass" shortcut="." onClick={() => step(1)} />
      </span>
    </nav>
  );
}

function Facts({ step: { seconds, counts, error, notes, otherFunctions } }: { step: Step }) {
  const changes = Object.entries(DIFF_MARKS).flatMap(([kind, mark]) => {
    const count = counts[kind as keyof typeof counts];
    if (count === 0) return [];
    return (
      <b key={kind} data-change={kind} title={`${formatCount(count)} ${kind}`}>
        {mark}
        {formatCount(count)}
      </b>
    );
  });
  const elsewhere = otherFunctions.length > 0 ? "other functions" : "no change";
  const isQuiet = changes.length === 0 && !error;
  return (
    <>
      <span>{formatTime(seconds)}</span>
      {changes}
      {isQuiet && <span>{notes[0] ?? elsewhere}</span>}
      {error && <b data-change="removed">failed</b>}
    </>
  );
}
