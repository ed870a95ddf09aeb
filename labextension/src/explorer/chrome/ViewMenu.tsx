import { Popover, Segmented } from "../controls";
import type { ExplorerState } from "../state";

const FOLD_DEPTHS = [
  [0, "All"],
  [1, "1"],
  [2, "2"],
  [3, "3"],
  [Infinity, "None"],
] as const;

export function ViewMenu({ state }: { state: ExplorerState }) {
  const options = { ...state.view?.state, ...state.options.value };
  const rows = state.selection.value;
  return (
    <Popover title="View" onClose={() => state.togglePopover("view")}>
      <div class="iv-form">
        <span>Shape arithmetic</span>
        <Segmented
          label="Shape arithmetic"
          value={options.shapeArithmetic}
          choices={[
            ["show", "Show"],
            ["dim", "Dim"],
            ["hide", "Hide"],
          ]}
          onChange={(shapeArithmetic) => state.setOptions({ shapeArithmetic })}
        />
        <span>Name scopes</span>
        <Segmented
          label="Name scopes"
          value={options.scopes}
          choices={[
            [true, "Framed"],
            [false, "Flat"],
          ]}
          onChange={(scopes) => state.setOptions({ scopes })}
        />
        <span>Fold below level</span>
        <Segmented<number>
          label="Fold"
          value={-1}
          choices={FOLD_DEPTHS}
          onChange={(depth) => state.view?.foldToDepth(depth)}
        />
        <span>Neighbourhood</span>
        {rows.length > 0 || options.neighbourhood ? (
          <Segmented<number>
            label="Neighbourhood"
            value={options.neighbourhood?.radius ?? 0}
            choices={[0, 1, 2, 4, 8].map((radius) => [radius, radius ? String(radius) : "Off"])}
            onChange={(radius) => {
              const around = rows.length > 0 ? rows : (options.neighbourhood?.rows ?? []);
              state.setOptions({ neighbourhood: radius ? { rows: around, radius } : null });
            }}
          />
        ) : (
          <span class="iv-muted">Select a node first</span>
        )}
      </div>
    </Popover>
  );
}
