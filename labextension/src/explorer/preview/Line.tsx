import { css, fraction, type Scale } from "../colors";
import type { Cells } from "./cells";

const MARGIN = 6;
const MOST_DOTS = 64;

interface Props {
  cells: Cells;
  scale: Scale;
  width: number;
  height: number;
}

/** A vector as a line. When shrunk, it is the band from each cell's least to its greatest. */
export function Line({ cells, scale, width, height }: Props) {
  const count = cells.width;
  const x = (column: number) => ((column + 0.5) * width) / count;
  const y = (value: number) =>
    height - MARGIN - fraction(value, scale.low, scale.high) * (height - 2 * MARGIN);
  const points = Array.from({ length: count }, (_, column) => {
    const [low, high] = [cells.values[column], cells.values[count + column]];
    const special = [low, high].find((value) => !Number.isFinite(value) || cells.isSentinel(value));
    return { x: x(column), low, high, special };
  });
  const path = points.map((point, at) => {
    if (point.special !== undefined) return "";
    const pen = at === 0 || points[at - 1].special !== undefined ? "M" : "L";
    return `${pen}${point.x} ${y(point.low)}V${y(point.high)}`;
  });
  return (
    <svg class="iv-line-plot" viewBox={`0 0 ${width} ${height}`} aria-hidden="true">
      {scale.low < 0 && scale.high > 0 && <path class="iv-zero" d={`M0 ${y(0)}H${width}`} />}
      <path class="iv-trace" d={path.join("")} />
      {points.map((point) =>
        point.special !== undefined ? (
          <path
            key={point.x}
            d={`M${point.x} 0V${height}`}
            stroke={css(scale.color(point.special))}
            stroke-width={2}
          />
        ) : (
          count <= MOST_DOTS && <circle key={point.x} cx={point.x} cy={y(point.low)} r={2} />
        ),
      )}
    </svg>
  );
}
