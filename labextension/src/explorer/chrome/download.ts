/** The graph as a picture for a slide, with its title, the verdict and the legend. */
import { SANS } from "../../graph/measure";
import { outcomeOf, type Verdict } from "../debug/model";
import { coverage, describe, worstFirst } from "../debug/Report";
import { formatCount } from "../format";
import type { ExplorerState } from "../state";
import { DIFF_MARKS } from "./DiffBar";
import { overlayChoices } from "./Legend";

const SLIDE = { width: 1280, height: 720, title: 42, line: 18, footer: 36, margin: 20, density: 3 };
const RAMP_WIDTH = 160;
const MOST_OUTPUTS = 3;

export function downloadPicture(state: ExplorerState, root: Element): void {
  const { width, height, footer, margin, density } = SLIDE;
  const canvas = Object.assign(document.createElement("canvas"), {
    width: width * density,
    height: height * density,
  });
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  const shown = state.shown.value;
  const { lines, flag } = aboutFault(state);
  const header = SLIDE.title + lines.length * SLIDE.line;
  context.scale(density, density);
  context.save();
  context.translate(0, header);
  const scopes = state.view?.snapshot(context, width, height - header - footer, flag) ?? [];
  context.restore();

  const { backgroundColor, color } = getComputedStyle(root);
  context.fillStyle = backgroundColor;
  context.fillRect(0, 0, width, header);
  context.fillRect(0, height - footer, width, footer);
  context.fillStyle = "#8884";
  for (const y of [header - 1, height - footer]) context.fillRect(0, y, width, 1);
  context.textBaseline = "middle";
  const write = (whole: string, x: number, y: number, font = "12px") => {
    context.font = `${font} ${SANS}`;
    context.fillStyle = color;
    const share = (width - margin - x) / context.measureText(whole).width;
    const text = share < 1 ? `${whole.slice(0, Math.max(share * whole.length - 1, 0))}…` : whole;
    context.fillText(text, x, y, width - margin - x);
    return x + context.measureText(text).width;
  };
  const titleEnd = write(shown.scene.title, margin, SLIDE.title / 2, "600 17px");
  write(scopes.join(" › "), titleEnd + margin, SLIDE.title / 2 + 1);
  for (const [at, line] of lines.entries()) write(line, margin, SLIDE.title + at * SLIDE.line + 2);

  const [coloring, y] = [state.coloring, height - footer / 2];
  const name = overlayChoices(state).find(([key]) => key === state.overlayKey.value)?.[1];
  const { part, metric } = state.debug.measure.value;
  const measure =
    state.overlayKey.value === "error"
      ? `, ${metric}, ${part === "made" ? "made here" : "total"}`
      : "";
  let x = coloring ? write(`${name}${measure}`, margin, y, "600 12px") + margin : margin;
  if (coloring?.ramp) {
    const { gradient, low, high, logarithmic } = coloring.ramp;
    x = write(low, x, y) + 6;
    const ramp = context.createLinearGradient(x, 0, x + RAMP_WIDTH, 0);
    gradient.match(/rgb\([^)]*\)/g)?.forEach((stop, at, { length }) => {
      ramp.addColorStop(at / (length - 1), stop);
    });
    context.fillStyle = ramp;
    context.fillRect(x, y - 4, RAMP_WIDTH, 8);
    x = write(high + (logarithmic ? " (log)" : ""), x + RAMP_WIDTH + 6, y) + margin;
  }
  for (const swatch of coloring?.swatches ?? []) {
    context.fillStyle = swatch.color;
    context.fillRect(x, y - 5, 10, 10);
    x = write(`${swatch.label}: ${formatCount(swatch.rows.length)}`, x + 15, y) + margin;
  }
  for (const [kind, mark] of Object.entries(DIFF_MARKS)) {
    const count = shown.rows.filter((row) => shown.diffState(row) === kind).length;
    if (count > 0) x = write(`${mark} ${formatCount(count)} ${kind}`, x, y) + margin;
  }
  write(coloring?.note ?? "", x, y);

  const download = `${shown.scene.title.replace(/[^\p{L}\p{N}.-]+/gu, "_")}.png`;
  Object.assign(document.createElement("a"), { href: canvas.toDataURL(), download }).click();
}

/** The verdict or the finding in a few lines, and the flag on its node. */
function aboutFault({ debug, shown: { value: shown } }: ExplorerState) {
  const verdict = debug.shownVerdict.value;
  const fault = verdict ? verdict.first : shown.scene.finding;
  const rest = [...(verdict ? report(verdict) : []), shown.scene.notes?.join(" ") ?? ""];
  const lines = (headline: string) => [headline, ...rest].filter(Boolean);
  if (!fault) {
    if (!verdict) return { lines: lines("") };
    return { lines: lines(outcomeOf(verdict) === "agrees" ? "No divergence" : "Partly checked") };
  }
  const graph = verdict?.graph ?? 0;
  const kind = verdict?.first?.kind;
  const text = !kind ? "Found" : kind === "unchecked" ? "No verdict" : "First divergence";
  const { id, op, name } = shown.scene.graphs[graph].columns;
  const node = `%${id[fault.row]} ${op[fault.row]} ${name[fault.row]}`.trim();
  const source = fault.source.length > 0 ? [fault.source.join(": ")] : [];
  return {
    lines: lines(`${text}${kind ? ` (${kind})` : ""} at ${node}: ${fault.reason}`).concat(source),
    flag: { row: shown.rowAt({ graph, row: fault.row }), text },
  };
}

function report(verdict: Verdict): string[] {
  const outputs = worstFirst(verdict).map((output) => `${output.name} ${describe(output)}`);
  const more = outputs.length - MOST_OUTPUTS;
  if (more > 0) outputs.splice(MOST_OUTPUTS, more, `${more} more`);
  return [
    `${coverage(verdict)} Outputs: ${outputs.join("; ")}.`,
    verdict.unchecked.length > 0 ? `Not checked: ${verdict.unchecked.join(" ")}` : "",
  ];
}
