import { useState } from "preact/hooks";
import { type Message, pieceConnection } from "../connection";
import { Icon, Progress } from "../controls";
import { plural } from "../format";
import type { Graph } from "../model/scene";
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
export function Extraction({ state, graph }: { state: ExplorerState; graph: number }) {
  const shown = state.shown.value;
  const selection = state.selection.value;
  const outputs = shown.ids(selection, graph);
  const inputs = shown.ids(state.cuts.value, graph).filter((id) => !outputs.includes(id));
  if (outputs.length < selection.length) {
    const owner = `${shown.data.diff ? "one version of " : ""}@${shown.scene.graphs[graph].function}`;
    return <footer class="iv-extraction iv-muted">To extract, select nodes of {owner}.</footer>;
  }
  const cut = { graph, outputs, inputs };
  return <Actions key={JSON.stringify(cut)} state={state} cut={cut} />;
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
      const close = () => {
        client.notify({ type: "close", piece });
        state.piece.value = null;
      };
      state.piece.value = { connection: pieceConnection(connection, piece, scene), close };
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
  const { status } = request;
  return (
    <footer class="iv-extraction">
      <div class="iv-spread iv-muted">
        <span class="iv-clip">
          {plural(cut.outputs.length, "output")}
          {cut.inputs.length > 0 && `, cut at ${cut.inputs.map((id) => `%${id}`).join(" ")}`}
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
          exists={status?.phase === "failed" && status.code === "exists"}
          onEdit={request.reset}
          onSave={save}
        />
      )}
      <Progress request={request} />
      {outcome && <output class="iv-outcome">{outcome}</output>}
    </footer>
  );
}

interface SaveProps {
  suggestion: string;
  label?: string;
  /** Whether Python has just refused this name because the file is there. */
  exists: boolean;
  onEdit(): void;
  onSave(path: string, overwrite: boolean): void;
}

export function SaveForm({ suggestion, label = "File name", exists, onEdit, onSave }: SaveProps) {
  const [path, setPath] = useState(suggestion);
  return (
    <form
      class="iv-spread"
      onSubmit={(event) => {
        event.preventDefault();
        onSave(path, exists);
      }}
    >
      <input
        class="iv-field iv-clip"
        type="text"
        aria-label={label}
        required
        value={path}
        onInput={(event) => {
          setPath(event.currentTarget.value);
          onEdit();
        }}
      />
      <button type="submit" class="iv-button">
        {exists ? "Replace" : "Write"}
      </button>
    </form>
  );
}
