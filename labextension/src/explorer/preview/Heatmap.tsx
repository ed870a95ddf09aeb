import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { css, type Rgba, type Scale } from "../colors";
import { formatNumber, px } from "../format";
import type { Cells } from "./cells";

/** A few NaNs or infinities are ringed, since one pixel is easy to miss. */
const MOST_RINGED = 24;
const NUMBER_CELL = { width: 34, height: 16, characterWidth: 6.2, gap: 6 };

interface Props {
  cells: Cells;
  scale: Scale;
  width: number;
  height: number;
}

export function Heatmap({ cells, scale, width, height }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { pixels, special } = useMemo(() => cells.paint(scale), [cells, scale]);
  useLayoutEffect(() => {
    const image = new ImageData(pixels, cells.width, cells.height);
    canvas.current?.getContext("2d")?.putImageData(image, 0, 0);
  }, [cells, pixels]);

  const [cellWidth, cellHeight] = [width / cells.width, height / cells.height];
  const { exact, elements } = cells.tensor;
  const numbered =
    cells.picture.slicing.mode === "heatmap" &&
    !cells.isShrunk &&
    cellWidth >= NUMBER_CELL.width &&
    cellHeight >= NUMBER_CELL.height;
  const room = Math.floor((cellWidth - NUMBER_CELL.gap) / NUMBER_CELL.characterWidth);
  const label = (text: string, value: number) => {
    if (elements === "text" || elements === "complex") return text;
    const spellings = [text, ...[7, 5, 4, 3, 2].map((digits) => formatNumber(value, digits))];
    return spellings.find((each) => each.length <= room) ?? "…";
  };
  const ring = (x: number, y: number, color?: string) => (
    <i
      key={`${x} ${y}`}
      class="iv-ring"
      style={{ left: px((x + 0.5) * cellWidth), top: px((y + 0.5) * cellHeight), color }}
    />
  );
  return (
    <>
      <canvas ref={canvas} width={cells.width} height={cells.height} />
      {cells.outliers().map(([x, y]) => ring(x, y))}
      {cellWidth < 8 &&
        special.length <= MOST_RINGED &&
        special.map(([x, y, color]) => ring(x, y, css(color)))}
      {numbered && exact && (
        <div class="iv-numbers" style={{ gridTemplateColumns: `repeat(${cells.width}, 1fr)` }}>
          {exact.map((text, at) => (
            <span key={at} style={{ color: inkOn(scale.color(cells.values[at])) }}>
              {label(text, cells.values[at])}
            </span>
          ))}
        </div>
      )}
    </>
  );
}

/** A text colour that reads on `color`. On a faint one, the theme's own does. */
function inkOn([red, green, blue, alpha]: Rgba): string | undefined {
  if (alpha < 200) return undefined;
  return 0.3 * red + 0.59 * green + 0.11 * blue > 140 ? "#111" : "#fff";
}
