import { useMemo, useState } from "preact/hooks";
import type { Message } from "../connection";
import { Icon, Progress } from "../controls";
import { plural } from "../format";
import { operandsOf } from "../model/merge";
import type { Graph } from "../model/scene";
import { SaveForm } from "../SaveForm";
import type { ExplorerState } from "../state";
import { useAction } from "../useRequest";

interface Cut {
  graph: number;
  outputs: number[];
  inputs: number[];
}

/** The Python that makes the same piece. It holds IDs, so no name from the model is in it. */
function extractionCode(graph: Pick<Graph, "code" | "function">, cut: Cut): string {
  const parts = [graph.code, `[${cut.outputs.join(", ")}]`];
  if (cut.inputs.length > 0) parts.push(`inputs=[${cut.inputs.join(", ")}]`);
  if (graph.function !== "main") parts.push(`function=${JSON.stringify(graph.function)}`);
  return `irviz.extract(${parts.join(", ")})`;
}

/** The inspector's foot: turns the selection and the cuts into a module. */
export function Extraction({ state }: { state: ExplorerState }) {
  const [shown, selection] = [state.shown.value, state.selection.value];
  const graph = state.inspected.value?.graph ?? shown.graphOf(state.side.value);
  const source = shown.scene.graphs[graph];
  const [outputs, cuts] = [selection, state.cuts.value].map((rows) => shown.ids(rows, graph));
  const inside = useMemo(() => pieceRows(source, outputs, cuts), [source, `${outputs} ${cuts}`]);
  const inputs = cuts.filter((id) => inside.has(id) && !outputs.includes(id));
  const unused = cuts.filter((id) => !inside.has(id));
  const random = source.random.filter((row) => inside.has(row) && !inputs.includes(row));
  if (selection.length + cuts.length === 0) return null;
  const cut = { graph, outputs, inputs };
  const owner = `${shown.data.diff ? "one version of " : ""}@${source.function}`;
  return (
    <footer class="iv-extraction">
      {unused.length > 0 && (
        <div class="iv-spread iv-muted">
          <span class="iv-clip">
            {selection.length > 0 ? "Cuts outside this piece" : "Cuts"}: {listIds(unused)}
          </span>
          <button
            type="button"
            class="iv-link"
            onClick={() => {
              state.cuts.value = shown.rowsOfIds(
                cuts.filter((id) => inside.has(id)),
                graph,
              );
            }}
          >
            Clear
          </button>
        </div>
      )}
      {random.length > 0 && (
        <span class="iv-caution">
          The piece may draw other random numbers at{" "}
          {listIds(random.map((row) => source.columns.id[row]))}. For the values shown here, cut
          there.
        </span>
      )}
      {outputs.length < selection.length ? (
        <span class="iv-muted">To extract, select nodes of {owner}.</span>
      ) : (
        outputs.length > 0 && <Actions key={JSON.stringify(cut)} state={state} cut={cut} />
      )}
    </footer>
  );
}

const listIds = (ids: number[]): string => ids.map((id) => `%${id}`).join(" ");

/** The rows that `outputs` need, up to and including the cuts. */
function pieceRows(graph: Graph, outputs: number[], cuts: number[]): Set<number> {
  const [rows, ends] = [new Set(outputs), new Set(cuts.filter((id) => !outputs.includes(id)))];
  for (const row of rows) {
    if (row >= 0 && !ends.has(row)) for (const operand of operandsOf(graph, row)) rows.add(operand);
  }
  return rows;
}

function Actions({ state, cut }: { state: ExplorerState; cut: Cut }) {
  const { client, connection } = state;
  const source = state.shown.value.scene.graphs[cut.graph];
  const code = extractionCode(source, cut);
  const request = useAction<unknown>(client);
  const [outcome, setOutcome] = useState("");
  const [mode, setMode] = useState<"save" | "code" | null>(null);

  const run = <T,>(message: Message, then: (content: T, buffers: DataView[]) => string) => {
    setOutcome("");
    request.send({ ...cut, ...message }, ({ content, buffers }) => {
      setMode(null);
      setOutcome(then(content as T, buffers));
    });
  };
  const extract = () =>
    run<{ nodes: number; inputs: number }>(
      { type: "extract" },
      ({ nodes, inputs }) =>
        `${plural(nodes, "node")} and ${plural(inputs, "input")} are in w.extracted.`,
    );
  const open = () =>
    run<{ piece: number }>({ type: "open", code }, ({ piece }, [scene]) => {
      state.openPiece(piece, scene);
      return "";
    });
  const save = (path: string, overwrite: boolean) =>
    run<{ files: string[] }>({ type: "save", path, overwrite }, ({ files }) =>
      files.length > 1
        ? `Saved ${files.join(" and ")}.`
        : `Saved ${files[0]}, without captured inputs.`,
    );
  const copy = async () => {
    setMode("code");
    try {
      await navigator.clipboard.writeText(code);
      setOutcome("Copied.");
    } catch {
      setOutcome("The browser refused the clipboard: select the line to copy it.");
    }
  };

  const row = state.selection.value[state.selection.value.length - 1];
  return (
    <>
      <div class="iv-spread iv-muted">
        <span class="iv-clip">
          {plural(cut.outputs.length, "output")}
          {cut.inputs.length > 0 && `, cut at ${listIds(cut.inputs)}`}
        </span>
        {!state.scope.value && (
          <button
            type="button"
            class="iv-link"
            title="Make this an input of the piece, then select its outputs"
            onClick={() => state.toggleCut(row)}
          >
            <Icon name="cut" /> {state.cuts.value.includes(row) ? "Undo cut" : "Cut here"}
          </button>
        )}
      </div>
      <div class="iv-actions">
        {connection.live && (
          <>
            <button
              type="button"
              class="iv-button iv-primary"
              data-key="e"
              onClick={connection.document ? open : extract}
            >
              Extract
            </button>
            {!connection.document && (
              <button type="button" class="iv-button" onClick={open}>
                Open
              </button>
            )}
            <button
              type="button"
              class="iv-button"
              aria-pressed={mode === "save"}
              onClick={() => setMode(mode === "save" ? null : "save")}
            >
              Save…
            </button>
          </>
        )}
        <button type="button" class="iv-button" data-key="c" onClick={copy}>
          Copy code
        </button>
      </div>
      {mode === "code" && <code class="iv-code">{code}</code>}
      {mode === "save" && (
        <SaveForm
          suggestion={
            source.columns.op.some((op) => op.startsWith("onnx.")) ? "piece.onnx" : "piece.relay"
          }
          label="File name"
          request={request}
          onSave={save}
          onClose={() => {
            request.reset();
            setMode(null);
          }}
        />
      )}
      {mode !== "save" && <Progress request={request} />}
      {outcome && <output class="iv-outcome">{outcome}</output>}
    </>
  );
}
