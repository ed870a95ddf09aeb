import { css, INFINITY_COLOR, NAN_COLOR, type Rgba } from "../colors";
import { formatCount, formatNumber } from "../format";
import type { Extreme, Tensor } from "./types";

const HEIGHT = 40;

interface Props {
  tensor: Tensor;
  /** Shows the element at an index. Absent where no Python can send another view. */
  onFind?(index: number[]): void;
}

/** The histogram and statistics of the whole tensor, whatever part of it is in view. */
export function Distribution({ tensor, onFind }: Props) {
  const { size, zeros, nans, infinities, least, greatest, mean, deviation, histogram, ...firsts } =
    tensor.statistics;
  const figure = (
    label: string,
    text: string,
    index?: number[] | null,
    title?: string,
    color?: Rgba,
  ) => (
    <div key={label} data-statistic={label}>
      <div class="iv-term">
        {color && index && <i class="iv-swatch" style={{ background: css(color) }} />}
        {label}
      </div>
      <div class="iv-definition" title={title}>
        {index && onFind ? (
          <button type="button" class="iv-link" onClick={() => onFind(index)}>
            {text}
          </button>
        ) : (
          text
        )}
      </div>
    </div>
  );
  const extreme = (label: string, of: Extreme | null) =>
    of &&
    figure(
      label,
      tensor.elements === "integer" ? of.text : formatNumber(of.value),
      of.index,
      `${of.text} at [${of.index.join(", ")}]`,
    );
  const share = (count: number) =>
    count === 0 ? "0" : `${formatNumber((100 * count) / size, 3)}%`;
  return (
    <>
      {histogram.length > 1 && <Histogram counts={histogram} />}
      <div class="iv-figures iv-statistics">
        {extreme("min", least)}
        {extreme("max", greatest)}
        {mean !== null && figure("mean", formatNumber(mean))}
        {deviation !== null && figure("std", formatNumber(deviation))}
        {figure("size", formatCount(size))}
        {figure("zeros", share(zeros), null, formatCount(zeros))}
        {figure("NaN", formatCount(nans), firsts.first_nan, undefined, NAN_COLOR)}
        {figure("Inf", formatCount(infinities), firsts.first_infinity, undefined, INFINITY_COLOR)}
      </div>
      {tensor.elements === "complex" && <span class="iv-footnote">Of the magnitudes</span>}
    </>
  );
}

/** Bars grow with the logarithm of their count, so that a lone outlier still has one. */
function Histogram({ counts }: { counts: number[] }) {
  const tallest = Math.log1p(Math.max(...counts));
  return (
    <svg
      class="iv-histogram"
      role="img"
      aria-label="Histogram"
      viewBox={`0 0 ${counts.length} ${HEIGHT}`}
      preserveAspectRatio="none"
    >
      {counts.map((count, at) => {
        const height = (HEIGHT * Math.log1p(count)) / tallest;
        return (
          <rect key={at} x={at + 0.08} y={HEIGHT - height} width={0.84} height={height}>
            <title>{`${formatCount(count)} (heights are logarithmic, from min to max)`}</title>
          </rect>
        );
      })}
    </svg>
  );
}
