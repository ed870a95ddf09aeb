import type { Cost } from "./model/scene";
import type { ExplorerState } from "./state";
import { useRequest } from "./useRequest";

/** A graph's cost as it came with the scene, or for the new sizes once the inputs have changed. */
export function useCost({ client, shown }: ExplorerState, graph: number): Cost {
  const { cost } = shown.value.scene.graphs[graph];
  const outdated = client.inputsRevision.value > 0 && Object.keys(cost.dims).length > 0;
  const { status } = useRequest<Cost & { graph: number }>(
    client,
    outdated ? { type: "cost", graph } : null,
  );
  return status?.phase === "done" && status.content.graph === graph ? status.content : cost;
}
