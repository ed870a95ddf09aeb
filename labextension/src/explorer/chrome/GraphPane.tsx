import { effect, untracked } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { createGraphView } from "../../graph";
import type { GraphState } from "../../graph/types";
import { IconButton } from "../controls";
import type { ExplorerState } from "../state";

interface Props {
  state: ExplorerState;
  onReady?(): void;
  children: ComponentChildren;
}

/** Hosts the graph view, and keeps it in step with the explorer's state. */
export function GraphPane({ state, onReady, children }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const [error, setError] = useState("");

  useLayoutEffect(() => {
    if (!host.current) return;
    const view = createGraphView(host.current, {
      onSelect: (rows) => state.select(rows),
      onCut: (cuts) => {
        state.cuts.value = cuts;
      },
      onSelectGroup: (scope) => state.selectScope(scope),
      onState: ({ shapeArithmetic, scopes, neighbourhood, foldUnchanged, diffSide }) => {
        state.setOptions({ shapeArithmetic, scopes, neighbourhood, foldUnchanged });
        state.side.value = diffSide;
      },
      onFold: () => state.work.step(),
      onVantage: (vantage) => state.work.moved(vantage),
      onError: ({ message }) => setError(message),
    });
    state.view = view;
    const follow = (read: () => Partial<GraphState>) =>
      effect(() => {
        const change = read();
        untracked(() => view.update(change));
      });
    let isFirst = true;
    const stops = [
      state.shown.subscribe(async ({ data, scene }) => {
        const { previousRow } = state;
        const vantage = isFirst ? state.work.vantage : undefined;
        isFirst = false;
        const painted = view.setData(data, { previousRow, vantage, folded: scene.opensFolded });
        // The view carries its own selection over, which may already be that of the new data.
        untracked(() => view.update({ selection: state.selection.value, cuts: state.cuts.value }));
        await painted;
        const row = state.selection.peek().at(-1);
        if (row !== undefined && !previousRow && !vantage) await view.reveal(row);
        onReady?.();
      }),
      follow(() => ({ selection: state.selection.value, cuts: state.cuts.value })),
      follow(() => ({ highlights: state.highlights.value })),
      follow(() => ({ diffSide: state.side.value, ...state.options.value })),
    ];
    return () => {
      for (const stop of stops) stop();
      state.view = null;
      view.dispose();
    };
  }, [state]);

  return (
    <div class="iv-graph-pane">
      <div class="iv-graph-host" ref={host} />
      {error && <p class="iv-placeholder iv-error">The graph could not be laid out: {error}</p>}
      <div class="iv-zoom">
        <IconButton icon="plus" label="Zoom in" onClick={() => state.view?.zoomBy(1.4)} />
        <IconButton icon="minus" label="Zoom out" onClick={() => state.view?.zoomBy(1 / 1.4)} />
        <IconButton icon="fit" label="Fit the graph" onClick={() => state.view?.fit()} />
      </div>
      {state.options.value.neighbourhood && (
        <button
          type="button"
          class="iv-button iv-floating"
          onClick={() => state.setOptions({ neighbourhood: null })}
        >
          Show the whole graph
        </button>
      )}
      {children}
    </div>
  );
}
