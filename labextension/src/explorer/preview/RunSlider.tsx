import type { Columns } from "../model/scene";
import { Slider } from "./AxisControls";
import type { Run } from "./types";

interface Props {
  /** The run of the latest value. */
  run: Run;
  /** The run that was asked for since, if any. */
  asked: number | null;
  columns: Columns;
  onSlide(index: number): void;
}

/** Moves through the trips of a node in a loop, and the calls of one in a function. */
export function RunSlider({
  run: { index, count, at, severalCalls },
  asked,
  columns,
  onSlide,
}: Props) {
  const [shown, isLoop] = [asked ?? index, at.trips.length > 0];
  if (count < 2 && !isLoop) return null;
  const isPlain = !severalCalls && String(at.trips) === String(index);
  const calls = at.calls.map((row) => `%${columns.id[row]} ${columns.op[row]}`).join(" › ");
  const where = [isLoop && `Trip ${at.trips.join(", ")}`, severalCalls && `in ${calls}`];
  return (
    <>
      <Slider
        label={isPlain ? "trip" : isLoop ? "run" : "call"}
        value={shown}
        count={count}
        onSlide={onSlide}
      />
      {!isPlain && (
        <output class="iv-footnote iv-clip" aria-label="Run">
          {shown === index ? where.filter(Boolean).join(" ") : "…"}
        </output>
      )}
    </>
  );
}
