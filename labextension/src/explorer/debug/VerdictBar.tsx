import { useLayoutEffect, useState } from "preact/hooks";
import { needsInputs } from "../chrome/InputsPanel";
import { Popover, Progress } from "../controls";
import { plural } from "../format";
import { SaveForm } from "../inspector/Extraction";
import type { ExplorerState } from "../state";
import { useAction } from "../useRequest";
import type { Verdict } from "./model";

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
  const outcome = verdict.value && (verdict.value.first ? "diverges" : "agrees");
  return (
    <section class="iv-bar iv-one-line iv-verdict" aria-label="Numbers" data-outcome={outcome}>
      {verdict.value ? <Outcome state={state} verdict={verdict.value} /> : <Check state={state} />}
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
            ? "This file was saved without inputs. To check the numbers, save it with inputs=."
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
  const { first, pairs, graph, step } = verdict;
  const samples = verdict.sampled && (
    <span class="iv-tag" data-tone="sample">
      sample inputs
    </span>
  );
  if (!first) {
    const agreed =
      step === undefined ? plural(pairs.length, "paired tensor") : "Each step's results";
    const verb = step === undefined && pairs.length === 1 ? "agrees" : "agree";
    return (
      <>
        <strong>✓ No divergence</strong>
        <span class="iv-clip iv-muted">
          {agreed} {verb} with {step === undefined ? "the reference" : "the step before"}, up to
          rounding.
        </span>
        {samples}
      </>
    );
  }
  const { op, name } = state.debug.scene.graphs[graph].columns;
  return (
    <>
      <strong>≠ First divergence</strong>
      <span class="iv-clip" title={`${name[first.id]}\n${first.reason}`.trim()}>
        {first.pass && (
          <>
            in <b>{first.pass}</b>,{" "}
          </>
        )}
        at{" "}
        <b>
          %{first.id} {op[first.id]}
        </b>
        <span class="iv-muted">: {first.reason}</span>
      </span>
      {samples}
      {state.connection.live && <Reproducer state={state} />}
      <button
        type="button"
        class="iv-button iv-primary"
        title="Go to the first divergence (j)"
        data-key="j"
        onClick={() => state.debug.goToDivergence()}
      >
        Go to it
      </button>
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
            exists={status?.phase === "failed" && status.code === "exists"}
            onEdit={request.reset}
            onSave={(path, overwrite) => request.send({ type: "reproducer", path, overwrite })}
          />
          <Progress request={request} />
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
