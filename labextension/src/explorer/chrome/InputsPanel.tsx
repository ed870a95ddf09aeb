import { useState } from "preact/hooks";
import { Popover, Progress, TypeText } from "../controls";
import { useOpeningFocus } from "../focus";
import type { ExplorerState } from "../state";
import { type Request, useAction, useRequest } from "../useRequest";
import { FileField } from "./FileField";

/** Python's reply to `inputs`. */
interface Inputs {
  /** `type` is the declared one, and `given` that of the array, or "" if there is none. */
  inputs: { name: string; type: string; given: string; sampled: boolean }[];
  dims: Record<string, number>;
  seed: number;
}

const MOST_LISTED = 50;

export const needsInputs = ({ status }: Request<unknown>): boolean =>
  status?.phase === "failed" && status.code === "no-inputs";

/** Shown in place of a value while there are no inputs to compute it from. */
export function SampleOffer({ state, need = "Values" }: { state: ExplorerState; need?: string }) {
  const sample = useAction(state.client);
  return (
    <div class="iv-offer">
      {state.connection.document ? (
        <span>{need} need inputs. Choose a file, or try seeded random ones.</span>
      ) : (
        <span>
          {need} need inputs. Set <code>w.inputs</code>, or try seeded random ones.
        </span>
      )}
      <span class="iv-actions">
        <button type="button" class="iv-button" onClick={() => sample.send({ type: "sample" })}>
          Use samples
        </button>
        <button type="button" class="iv-link" onClick={() => state.togglePopover("inputs")}>
          Choose…
        </button>
      </span>
      <Progress request={sample} />
    </div>
  );
}

export function InputsPanel({ state }: { state: ExplorerState }) {
  const request = useRequest<Inputs>(state.client, { type: "inputs" });
  const content = request.reply?.content;
  return (
    <Popover title="Inputs" onClose={() => state.togglePopover("inputs")}>
      {content?.inputs.slice(0, MOST_LISTED).map(({ name, type, given, sampled }) => (
        <div key={name} class="iv-input">
          <code class="iv-clip" title={name}>
            {name}
          </code>
          <span class="iv-tag" data-tone={sampled ? "sample" : given ? "given" : ""}>
            {sampled ? "sample" : given ? "given" : "not set"}
          </span>
          <span>
            <TypeText type={type} />
            {given && given !== type && <span class="iv-type"> → {given}</span>}
          </span>
        </div>
      ))}
      {content && content.inputs.length > MOST_LISTED && (
        <span class="iv-muted">and {content.inputs.length - MOST_LISTED} more</span>
      )}
      {content?.inputs.length === 0 && <span class="iv-muted">This function has no inputs.</span>}
      {content && content.inputs.length > 0 && (
        <SampleForm key={JSON.stringify([content.dims, content.seed])} state={state} {...content} />
      )}
      {content && content.inputs.length > 0 && <LoadForm state={state} />}
      {!content && <Progress request={request} />}
    </Popover>
  );
}

function LoadForm({ state }: { state: ExplorerState }) {
  const load = useAction(state.client);
  const [path, setPath] = useState("");
  const onSubmit = (event: SubmitEvent) => {
    event.preventDefault();
    load.send({ type: "load", path });
  };
  return (
    <form class="iv-sample-form" onSubmit={onSubmit}>
      <span class="iv-spread">
        <FileField
          state={state}
          kind="feeds"
          label="A .npz file of inputs"
          path={path}
          onInput={setPath}
        />
        <button type="submit" class="iv-button">
          Load
        </button>
      </span>
      <Progress request={load} />
    </form>
  );
}

function SampleForm({ state, inputs, dims, seed }: Inputs & { state: ExplorerState }) {
  const sample = useAction(state.client);
  const onSubmit = (event: SubmitEvent) => {
    event.preventDefault();
    const fields = (event.currentTarget as HTMLFormElement).querySelectorAll("input");
    const numbers = Array.from(fields, (field) => field.valueAsNumber);
    const sizes = Object.fromEntries(Object.keys(dims).map((name, at) => [name, numbers[at]]));
    sample.send({ type: "sample", dims: sizes, seed: numbers.at(-1) });
  };
  const field = (label: string, value: number) => (
    <label key={label} class="iv-spread">
      <code class="iv-clip">{label}</code>
      <input class="iv-field" type="number" min={0} required defaultValue={String(value)} />
    </label>
  );
  const replaces = inputs.some(({ given, sampled }) => given && !sampled);
  return (
    <form ref={useOpeningFocus()} class="iv-sample-form" onSubmit={onSubmit}>
      {Object.entries(dims).map(([name, size]) => field(name, size))}
      {field("seed", seed)}
      <button type="submit" class="iv-button iv-primary">
        {replaces ? "Replace with samples" : "Draw samples"}
      </button>
      <Progress request={sample} />
    </form>
  );
}
