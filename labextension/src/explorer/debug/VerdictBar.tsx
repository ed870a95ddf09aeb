import { useLayoutEffect, useState } from "preact/hooks";
import { needsInputs } from "../chrome/InputsPanel";
import { Popover, Progress } from "../controls";
import { SaveForm } from "../SaveForm";
import type { ExplorerState } from "../state";
import { useAction } from "../useRequest";
import { GoToIt, Whereabouts } from "./FindingBar";
import { outcomeOf, type Verdict } from "./model";
import { Report } from "./Report";

const KINDS = {
  logic: "The two compute different functions",
  precision: "The same function, spoilt by a narrower type",
  interface: "The outputs would break a caller",
  unchecked: "An output could not be checked",
};

interface Props {
  state: ExplorerState;
}

/** Says whether and where the numbers go wrong. For a trace, it first offers to find out. */
export function VerdictBar({ state }: Props) {
  const { verdict, scene } = state.debug;
  const revision = state.client.inputsRevision.value;
  useLayoutEffect(() => {
    if (!scene.trace || !verdict.value) return;
    verdict.value = null;
    if (state.overlayKey.value === "error") state.overlayKey.value = "";
  }, [revision]);
  useLayoutEffect(() => {
    // No overview would lead to a node in a body.
    const isInside = !!scene.verdict?.first?.at.calls.length;
    if (isInside && state.selection.value.length === 0) state.debug.goToDivergence();
  }, []);
  const outcome = verdict.value && outcomeOf(verdict.value);
  return (
    <section class="iv-verdict" aria-label="Numbers" data-outcome={outcome}>
      <div class="iv-bar iv-one-line">
        {verdict.value ? (
          <Outcome state={state} verdict={verdict.value} />
        ) : (
          <Check state={state} />
        )}
      </div>
      {verdict.value && <Report state={state} verdict={verdict.value} />}
    </section>
  );
}

function Check({ state }: Props) {
  const { client, debug, connection } = state;
  const [check, sample] = [useAction<Verdict>(client), useAction(client)];
  const run = () =>
    check.send({ type: "check" }, ({ content }) => {
      debug.verdict.value = content;
      debug.goToDivergence();
    });
  const { status } = check;
  // A check that was asked for starts over on new inputs.
  useLayoutEffect(() => {
    if (status && status.phase !== "cancelled") run();
  }, [client.inputsRevision.value]);
  if (needsInputs(check)) {
    return (
      <>
        <span class="iv-clip">
          This needs inputs. Set <code>w.inputs</code>, or try seeded random ones.
        </span>
        <Progress request={sample} />
        <button type="button" class="iv-button" onClick={() => sample.send({ type: "sample" })}>
          Use samples
        </button>
      </>
    );
  }
  const isUnsaved = !connection.live && status?.phase === "failed" && status.code === "no-value";
  return (
    <>
      {status && !isUnsaved ? (
        <Progress request={check} />
      ) : (
        <span class="iv-clip iv-muted">
          {isUnsaved
            ? "This file was saved without inputs, so it cannot check the numbers."
            : "Did a pass change the numbers? Run each step against the one before."}
        </span>
      )}
      <button
        type="button"
        class="iv-button"
        title="Check the numbers (j)"
        data-key="j"
        onClick={run}
      >
        Check the numbers
      </button>
    </>
  );
}

function Outcome({ state, verdict }: Props & { verdict: Verdict }) {
  const { first, graph, step } = verdict;
  const samples = (verdict.sampled || verdict.checked.sampled) && (
    <span class="iv-tag" data-tone="sample">
      sample inputs
    </span>
  );
  if (!first) {
    const isWhole = outcomeOf(verdict) === "agrees";
    return (
      <>
        <strong>{isWhole ? "✓ No divergence" : "? Partly checked"}</strong>
        <span class="iv-clip iv-muted">
          {isWhole ? "All" : "What was checked"} agrees with{" "}
          {step === undefined ? "the reference" : "the step before"}, up to rounding.
        </span>
        {samples}
      </>
    );
  }
  const diverges = first.kind !== "unchecked";
  return (
    <>
      <strong>{diverges ? "≠ First divergence" : "? No verdict"}</strong>
      <span class="iv-chip" title={KINDS[first.kind]}>
        {first.kind}
      </span>
      <Whereabouts finding={first} pass={first.pass} graph={state.debug.scene.graphs[graph]} />
      {samples}
      {state.connection.live && diverges && <Reproducer state={state} />}
      <GoToIt onClick={() => state.debug.goToDivergence()} />
    </>
  );
}

function Reproducer({ state }: Props) {
  const request = useAction<{ script: string }>(state.client);
  const [isOpen, setOpen] = useState(false);
  const { status } = request;
  return (
    <span class="iv-reproducer">
      <button
        type="button"
        class="iv-button"
        aria-pressed={isOpen}
        onClick={() => setOpen(!isOpen)}
      >
        Save reproducer…
      </button>
      {isOpen && (
        <Popover title="Reproducer" onClose={() => setOpen(false)}>
          <span class="iv-muted">
            A folder with the smallest cut that shows the fault, its inputs, and a script that fails
            while the fault is there.
          </span>
          <SaveForm
            suggestion="repro"
            label="Folder"
            request={request}
            onClose={() => setOpen(false)}
            onSave={(path, overwrite) => request.send({ type: "reproducer", path, overwrite })}
          />
          {status?.phase === "done" && (
            <output class="iv-outcome">
              Saved. Run <code>{status.content.script}</code> with Python.
            </output>
          )}
        </Popover>
      )}
    </span>
  );
}
