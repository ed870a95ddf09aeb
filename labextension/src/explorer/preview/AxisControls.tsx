import { Segmented } from "../controls";
import { MOST_TILES, modesFor, ROLES, withAxis, withMode, withStart } from "./slicing";
import type { Slicing } from "./types";

const MODE_LABELS = { heatmap: "Heatmap", line: "Line", tiles: "Tiles", rgb: "RGB" };

interface Props {
  slicing: Slicing;
  shape: number[];
  onSlice(slicing: Slicing): void;
}

/** Chooses how to draw a tensor and along which axes, and slides along the others. */
export function AxisControls({ slicing, shape, onSlice }: Props) {
  const { mode, axes, start } = slicing;
  const long = shape.flatMap((size, axis) => (size > 1 ? axis : []));
  if (long.length < 2) return null;
  const paged = (axis: number) => mode === "tiles" && axis === axes[0] && shape[axis] > MOST_TILES;
  const sliding = long.filter((axis) => !axes.includes(axis) || paged(axis));
  const mayTake = (role: number, axis: number) =>
    mode !== "rgb" || (role === 0 ? shape[axis] === 3 : axis !== axes[0]);
  return (
    <>
      {sliding.map((axis) => (
        <Slider
          key={axis}
          label={`axis ${axis}`}
          value={start[axis]}
          count={paged(axis) ? shape[axis] - MOST_TILES + 1 : shape[axis]}
          onSlide={(first) => onSlice(withStart(slicing, axis, first))}
        />
      ))}
      <div class="iv-axes">
        <Segmented
          label="Drawing"
          value={mode}
          choices={modesFor(shape).map((other) => [other, MODE_LABELS[other]])}
          onChange={(other) => onSlice(withMode(slicing, other, shape))}
        />
        <span class="iv-actions">
          {ROLES[mode].map((role, at) => (
            <select
              key={role}
              class="iv-select"
              aria-label={`Axis for ${role}`}
              title={`Axis for ${role}`}
              value={axes[at]}
              onChange={(event) =>
                onSlice(withAxis(slicing, at, Number(event.currentTarget.value), shape))
              }
            >
              {shape.map(
                (_, axis) =>
                  (axis === axes[at] || (long.includes(axis) && mayTake(at, axis))) && (
                    <option key={axis} value={axis}>
                      {ROLE_MARKS[role]} {axis}
                    </option>
                  ),
              )}
            </select>
          ))}
        </span>
      </div>
    </>
  );
}

const ROLE_MARKS: Record<string, string> = {
  along: "→",
  rows: "↓",
  columns: "→",
  tiles: "▦",
  colour: "◑",
};

interface SliderProps {
  label: string;
  value: number;
  count: number;
  onSlide(value: number): void;
}

export function Slider({ label, value, count, onSlide }: SliderProps) {
  return (
    <label class="iv-slider">
      <span>{label}</span>
      <input
        type="range"
        min={0}
        max={count - 1}
        value={value}
        onInput={(event) => onSlide(event.currentTarget.valueAsNumber)}
      />
      <span>
        {value} / {count - 1}
      </span>
    </label>
  );
}
