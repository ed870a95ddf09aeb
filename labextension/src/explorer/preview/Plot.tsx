import { useMemo, useRef, useState } from "preact/hooks";
import { css, finiteRange, gradient, MASK_COLOR, valueScale } from "../colors";
import { IconButton } from "../controls";
import { formatNumber, plural, px } from "../format";
import { useSize } from "../useSize";
import type { Cells } from "./cells";
import { Heatmap } from "./Heatmap";
import { Line } from "./Line";
import { canZoomIn, isZoomed, panned, whole, zoomed } from "./slicing";
import type { Slicing } from "./types";

const ZOOM = 4;
const DRAG_PIXELS = 4;
const ARROWS: Record<string, [number, number]> = {
  ArrowUp: [-0.25, 0],
  ArrowDown: [0.25, 0],
  ArrowLeft: [0, -0.25],
  ArrowRight: [0, 0.25],
};

interface Props {
  cells: Cells;
  /** Absent where no Python can send another view. */
  onSlice?(slicing: Slicing): void;
}

/** The picture of a tensor, with its scale. Hover reads a value, click zooms and drag pans. */
export function Plot({ cells, onSlice }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const available = useSize(frame).width;
  const [pointed, setPointed] = useState<[x: number, y: number] | null>(null);
  const [wholeRange, setWholeRange] = useState(false);
  const drag = useRef<{ x: number; y: number; from: Slicing; moved: boolean } | null>(null);

  const { slicing } = cells.picture;
  const { shape, statistics } = cells.tensor;
  const scale = useMemo(() => {
    const { least, greatest, sentinels } = statistics;
    const all = (sentinels
      ? sentinels.others
      : least && greatest && [least.value, greatest.value]) ?? [0, 0];
    const values = cells.values.filter((value) => !cells.isSentinel(value));
    const [low, high] = wholeRange ? all : (finiteRange(values) ?? [0, 0]);
    // By the whole tensor, so that a colour keeps its sign from one view to the next.
    // Nothing but zeros, as where two tensors agree, is left blank.
    const signed = (all[0] < 0 && all[1] > 0) || all.every((end) => end === 0);
    const colored = slicing.mode === "heatmap" || slicing.mode === "tiles";
    const real = colored
      ? valueScale(low, high, wholeRange ? [] : values, signed)
      : { ...valueScale(low, high), low, high };
    return {
      ...real,
      color: (value: number) => (cells.isSentinel(value) ? MASK_COLOR : real.color(value)),
    };
  }, [cells, wholeRange]);
  const { width, height } = plotSize(cells, available);
  const cellAt = (x: number, y: number) =>
    cells.at(Math.floor((x / width) * cells.width), Math.floor((y / height) * cells.height));
  const hovered = pointed && cellAt(...pointed);

  const onPointerMove = ({ offsetX: x, offsetY: y }: PointerEvent) => {
    setPointed([x, y]);
    const start = drag.current;
    if (!start) return;
    start.moved ||= Math.hypot(x - start.x, y - start.y) > DRAG_PIXELS;
    if (start.moved)
      onSlice?.(panned(start.from, shape, (start.y - y) / height, (start.x - x) / width));
  };
  const onPointerUp = (event: PointerEvent) => {
    const cell = drag.current?.moved === false && cellAt(event.offsetX, event.offsetY);
    drag.current = null;
    if (!cell) return;
    const index = cells.index(cell);
    if (slicing.mode === "tiles") onSlice?.(whole("heatmap", slicing.axes.slice(1), index, shape));
    else onSlice?.(zoomed(slicing, shape, event.shiftKey ? 1 / ZOOM : ZOOM, index));
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
    if (factor) onSlice?.(zoomed(slicing, shape, factor));
    else if (event.key in ARROWS) onSlice?.(panned(slicing, shape, ...ARROWS[event.key]));
    else return;
    event.preventDefault();
  };

  const Picture = slicing.mode === "line" ? Line : Heatmap;
  return (
    <div class="iv-plot" ref={frame}>
      <button
        type="button"
        class="iv-picture"
        aria-label={`Tensor ${slicing.mode}`}
        data-zoomable={onSlice !== undefined && canZoomIn(slicing)}
        style={{ width: px(width), height: px(height) }}
        onPointerDown={(event) => {
          if (event.button !== 0) return;
          event.currentTarget.setPointerCapture(event.pointerId);
          drag.current = { x: event.offsetX, y: event.offsetY, from: slicing, moved: false };
        }}
        onPointerMove={onPointerMove}
        onPointerUp={onPointerUp}
        onPointerLeave={() => setPointed(null)}
        onKeyDown={onKeyDown}
      >
        <Picture cells={cells} scale={scale} width={width} height={height} />
      </button>
      <div class="iv-spread iv-ticks">
        <output class="iv-clip iv-readout" aria-label="Element">
          {hovered ? cells.describe(hovered) : caption(cells)}
        </output>
        {onSlice && (
          <>
            <IconButton
              icon="plus"
              label="Closer"
              disabled={!canZoomIn(slicing)}
              onClick={() => onSlice(zoomed(slicing, shape, ZOOM))}
            />
            <IconButton
              icon="minus"
              label="Further"
              disabled={!isZoomed(slicing, shape)}
              onClick={() => onSlice(zoomed(slicing, shape, 1 / ZOOM))}
            />
          </>
        )}
      </div>
      <div class="iv-spread iv-ticks iv-scale" data-diverging={scale.diverging}>
        <span>{formatNumber(scale.low, 3)}</span>
        {slicing.mode === "line" || slicing.mode === "rgb" ? (
          <span>to</span>
        ) : (
          <span class="iv-ramp" style={{ backgroundImage: gradient(scale) }} />
        )}
        <span>{formatNumber(scale.high, 3)}</span>
        <button
          type="button"
          class="iv-link"
          title="Scale to what is in view, or to the whole tensor"
          onClick={() => setWholeRange(!wholeRange)}
        >
          {wholeRange ? "in all" : "in view"}
        </button>
      </div>
      {statistics.sentinels && (
        <span
          class="iv-footnote"
          title="The scale, the histogram, the mean and the deviation leave them out"
        >
          <i class="iv-swatch" style={{ background: css(MASK_COLOR) }} />
          {plural(statistics.sentinels.count, "mask-like element")} of size{" "}
          {formatNumber(statistics.sentinels.magnitude, 3)}, left out
        </span>
      )}
    </div>
  );
}

/** Square cells where the shape allows, and never a sliver. */
function plotSize(cells: Cells, available: number): { width: number; height: number } {
  if (cells.picture.slicing.mode === "line") return { width: available, height: 110 };
  const tallest = Math.max(Math.min(0.72 * available, 400), cells.height);
  const [rowStep, columnStep] = cells.picture.steps;
  const natural = (available * cells.height * rowStep) / (cells.width * columnStep);
  if (cells.tensor.exact && cells.width <= 8) {
    return { width: available, height: Math.min(tallest, cells.height * 40) };
  }
  if (natural <= tallest) {
    return {
      width: available,
      height: Math.max(natural, Math.min(cells.height * 24, 96), cells.height),
    };
  }
  return {
    width: Math.max((available * tallest) / natural, available / 2, cells.width),
    height: tallest,
  };
}

/** What is in view as a NumPy index, and how far it is shrunk. */
function caption({ picture, tensor, isShrunk }: Cells): string {
  const { axes, start, counts } = picture.slicing;
  const index = start.map((first, axis) => {
    const count = counts[axes.indexOf(axis)];
    return count === undefined
      ? first
      : count === tensor.shape[axis]
        ? ":"
        : `${first}:${first + count}`;
  });
  return `[${index.join(", ")}]${isShrunk ? `  extremes of ${picture.steps.join("×")}` : ""}`;
}
