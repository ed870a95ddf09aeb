import type { ComponentChildren } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { needsInputs, SampleOffer } from "../chrome/InputsPanel";
import type { Message } from "../connection";
import { Progress, Section } from "../controls";
import { sentence } from "../format";
import type { Place } from "../model/shown";
import type { ExplorerState } from "../state";
import { useRequest } from "../useRequest";
import { AxisControls, Slider } from "./AxisControls";
import { Cells } from "./cells";
import { Distribution } from "./Distribution";
import { Plot } from "./Plot";
import { RunSlider } from "./RunSlider";
import { closeUp } from "./slicing";
import type { Slicing, Tensor, Value } from "./types";

/** A vector this short is plainer as a list of numbers. */
const LONGEST_LIST = 12;
/** A line lists its numbers too once this few are in view. */
const MOST_LISTED = 32;

interface Props {
  state: ExplorerState;
  place: Place;
  /** Asks for another tensor than the expression's own. `children` can choose which. */
  source?: Message;
  children?: ComponentChildren;
}

/** The value of an expression on the current inputs. */
export function Preview({ state, place, source = { type: "preview" }, children }: Props) {
  const [slicing, setSlicing] = useState<Slicing | null>(null);
  const [path, setPath] = useState<number[]>([]);
  const [run, setRun] = useState<number | null>(null);
  const [at] = useState(state.debug.occasion);
  const request = useRequest<Value>(state.client, { ...source, ...place, path, slicing, run, at });
  const value = request.reply?.content;
  // The slider outlasts a run that has no value to show.
  const latestRun = useRef(value?.run);
  if (value) latestRun.current = value.run;
  if (value?.run && run !== null) state.debug.occasion = value.run.at;
  const { live } = state.connection;

  const tags = value && (
    <span class="iv-actions">
      {value.engine && <span class="iv-tag">{value.engine}</span>}
      {value.sampled && (
        <span class="iv-tag" data-tone="sample">
          sample inputs
        </span>
      )}
      {value.kind === "tensor" && (
        <span class="iv-type">
          {value.dtype} · {value.shape.join("×") || "scalar"}
        </span>
      )}
    </span>
  );
  return (
    <Section title="Value" aside={tags}>
      {children}
      {latestRun.current && (
        <RunSlider
          run={latestRun.current}
          asked={request.status?.phase === "done" ? null : run}
          columns={state.shown.value.scene.graphs[place.graph].columns}
          onSlide={setRun}
        />
      )}
      {needsInputs(request) ? <SampleOffer state={state} /> : <Progress request={request} />}
      <div class="iv-value" data-phase={request.status?.phase}>
        {value?.items.map(
          ([chosen, count], depth) =>
            live &&
            count > 1 && (
              <Slider
                key={depth}
                label="item"
                value={path[depth] ?? chosen}
                count={count}
                onSlide={(item) => {
                  setPath([...value.items.slice(0, depth).map(([outer]) => outer), item]);
                  setSlicing(null);
                }}
              />
            ),
        )}
        {value?.remark && (
          <span class="iv-warning iv-remark" role="note">
            {sentence(value.remark)}
          </span>
        )}
        {value?.kind === "failure" && <span class="iv-error">{sentence(value.error)}</span>}
        {value?.kind === "none" && <span class="iv-muted">Empty: it holds no tensor.</span>}
        {value?.kind === "tensor" && request.reply && (
          <TensorView
            tensor={value}
            buffer={request.reply.buffers[0]}
            asked={request.status?.phase === "done" ? null : slicing}
            onSlice={live ? (view) => setSlicing({ ...view, shape: value.shape }) : undefined}
          />
        )}
      </div>
    </Section>
  );
}

interface TensorProps {
  tensor: Tensor;
  buffer: DataView;
  /** The view that is on its way, which the controls already show. */
  asked?: Slicing | null;
  onSlice?(slicing: Slicing): void;
}

/** Draws one reply of Python's `preview`. It asks for nothing itself. */
export function TensorView({ tensor, buffer, asked, onSlice }: TensorProps) {
  const { picture, shape, exact, statistics } = tensor;
  const cells = useMemo(() => picture && new Cells(tensor, picture, buffer), [tensor]);
  if (statistics.size === 0) return <span class="iv-muted">Empty: it has no elements.</span>;
  const isLine = picture?.slicing.mode === "line";
  const list = exact && (
    <ol class="iv-elements" data-single={exact.length === 1}>
      {exact.map((text, at) => (
        <li key={at}>{text}</li>
      ))}
    </ol>
  );
  if (!cells || (statistics.size <= LONGEST_LIST && shape.includes(statistics.size))) return list;
  const { slicing } = cells.picture;
  return (
    <>
      <Plot cells={cells} onSlice={onSlice} />
      {isLine && exact && exact.length <= MOST_LISTED && list}
      {onSlice && <AxisControls slicing={asked ?? slicing} shape={shape} onSlice={onSlice} />}
      {tensor.elements !== "text" && (
        <Distribution
          tensor={tensor}
          onFind={onSlice && ((index) => onSlice(closeUp(slicing, shape, index)))}
        />
      )}
    </>
  );
}
