import { useLayoutEffect } from "preact/hooks";
import type { Cost } from "./model/scene";
import type { ExplorerState } from "./state";
import { useRequest } from "./useRequest";

/** Keeps `state.cost` that of the current inputs, which need not be those that the scene came with. */
export function useCurrentCost(state: ExplorerState): void {
  const shown = state.shown.value;
  const graph = shown.graphOf(state.side.value);
  const { dims, needsRun } = shown.scene.graphs[graph].cost;
  const mayDiffer = needsRun || Object.keys(dims).length > 0;
  const { status } = useRequest<Cost & { graph: number }>(
    state.client,
    mayDiffer ? { type: "cost", graph } : null,
  );
  useLayoutEffect(() => {
    state.cost.value = status?.phase === "done" ? status.content : null;
    state.isCosting.value = status?.phase === "running";
  }, [status]);
}

/** A graph's cost on the current inputs, or until that is known as it came with the scene. */
export function costOf({ cost, shown }: ExplorerState, graph: number): Cost {
  return cost.value?.graph === graph ? cost.value : shown.value.scene.graphs[graph].cost;
}
