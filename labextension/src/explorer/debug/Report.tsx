import type { ComponentChildren } from "preact";
import { formatCount, plural } from "../format";
import type { ExplorerState } from "../state";
import { formatError } from "./errors";
import type { OutputCheck, Verdict } from "./model";

const outcomeOf = ({ error }: OutputCheck) =>
  !error ? "unchecked" : error.agrees ? "agrees" : "diverges";
const WORST_FIRST = ["diverges", "unchecked", "agrees"];

export function describe({ error }: OutputCheck): string {
  if (!error) return "not checked";
  if (error.absolute === null) return "differs in shape, NaN or Inf";
  if (error.absolute === 0) return "equal";
  const size = `${formatError(error.relative)} relative`;
  return error.agrees ? `agrees, ${size}` : `off by ${size}`;
}

export const coverage = ({ checked, sampled }: Verdict): string =>
  `${formatCount(checked.paired)} of ${plural(checked.nodes, "tensor")} had a counterpart, ` +
  `on ${plural(checked.feeds, checked.sampled || sampled ? "sample" : "feed")}.`;

export const worstFirst = ({ outputs }: Verdict): OutputCheck[] =>
  WORST_FIRST.flatMap((outcome) => outputs.filter((output) => outcomeOf(output) === outcome));

/** Under a verdict: each output's error, what was and was not checked, and the notes. */
export function Report({ state, verdict }: { state: ExplorerState; verdict: Verdict }) {
  const { notes, first } = verdict;
  const outputs = worstFirst(verdict);
  const problems = outputs.flatMap(({ error, name, problem }) =>
    error || problem === first?.reason ? [] : `${name}: ${problem}.`,
  );
  const line = (term: string, content: ComponentChildren, outcome?: string) => (
    <div data-outcome={outcome}>
      <span class="iv-term">{term}</span>
      <span class="iv-definition">{content}</span>
    </div>
  );
  const goTo = (row: number | null) =>
    row !== null && state.debug.goToFinding({ row, at: { calls: [], trips: [] } }, verdict);
  const unchecked = [...problems, ...verdict.unchecked];
  return (
    <div class="iv-report">
      {line(
        "Outputs",
        <span class="iv-outputs">
          {outputs.map((output) => (
            <button
              key={output.name}
              type="button"
              class="iv-chip"
              data-outcome={outcomeOf(output)}
              title={
                output.error
                  ? `At most ${formatError(output.error.absolute)} in an element`
                  : output.problem
              }
              onClick={() => goTo(output.id)}
            >
              <b>{output.name}</b> {describe(output)}
            </button>
          ))}
        </span>,
      )}
      {line("Checked", coverage(verdict))}
      {unchecked.length > 0 && line("Not checked", unchecked.join(" "), "unchecked")}
      {notes.length > 0 && line("Notes", notes.join(" "))}
    </div>
  );
}
