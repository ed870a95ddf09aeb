import { Segmented } from "../controls";
import type { ExplorerState } from "../state";

export const PARTS = [
  ["made", "Made here"],
  ["total", "Total"],
] as const;
export const METRICS = [
  ["absolute", "Absolute"],
  ["relative", "Relative"],
  ["cosine", "Cosine"],
] as const;

/** Chooses the number that the graph is coloured by. */
export function ErrorChoice({ state }: { state: ExplorerState }) {
  const { measure } = state.debug;
  return (
    <>
      <Segmented
        label="Part of the error"
        value={measure.value.part}
        choices={PARTS}
        onChange={(part) => {
          measure.value = { ...measure.value, part };
        }}
      />
      <Segmented
        label="Measure"
        value={measure.value.metric}
        choices={METRICS}
        onChange={(metric) => {
          measure.value = { ...measure.value, metric };
        }}
      />
    </>
  );
}
