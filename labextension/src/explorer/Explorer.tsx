import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { ComparePanel } from "./chrome/ComparePanel";
import { DiffBar } from "./chrome/DiffBar";
import { GraphPane } from "./chrome/GraphPane";
import { Help } from "./chrome/Help";
import { InputsPanel } from "./chrome/InputsPanel";
import { handleKey } from "./chrome/keys";
import { Legend } from "./chrome/Legend";
import { MatchBar } from "./chrome/MatchBar";
import { TextPane } from "./chrome/TextPane";
import { Toolbar } from "./chrome/Toolbar";
import { ViewMenu } from "./chrome/ViewMenu";
import type { Connection } from "./connection";
import { Icon } from "./controls";
import { FindingBar } from "./debug/FindingBar";
import { Timeline } from "./debug/Timeline";
import { VerdictBar } from "./debug/VerdictBar";
import { Inspector } from "./inspector/Inspector";
import { decodeScene } from "./model/scene";
import { ExplorerState } from "./state";
import { useCurrentCost } from "./useCost";

interface Props {
  connection: Connection;
  onReady?(): void;
  /** Given for a piece, to return to the graph that it was cut from. */
  onBack?(): void;
}

/** Reads the connection's scene, then shows it. */
export function Explorer(props: Props) {
  const { connection } = props;
  const [state, setState] = useState<ExplorerState | Error | null>(null);
  useLayoutEffect(() => {
    const made = decodeScene(connection.scene).then(
      (scene) => new ExplorerState(connection, scene),
      (error: Error) => error,
    );
    void made.then(setState);
    return () => made.then((old) => old instanceof ExplorerState && old.dispose());
  }, [connection]);
  if (state instanceof ExplorerState) return <Workspace {...props} state={state} />;
  return <p class="iv-placeholder">{state?.message ?? "Reading the graph…"}</p>;
}

function Workspace({ state, onReady, onBack }: Props & { state: ExplorerState }) {
  const { shared, document, against } = state.connection;
  useLayoutEffect(() => shared && state.share(shared), [state, shared]);
  useEffect(() => () => state.piece.peek()?.close(), [state]);
  useLayoutEffect(
    () =>
      against?.subscribe((wish) => {
        if (!wish) return;
        state.piece.value?.close();
        state.popover.value = "compare";
      }),
    [state],
  );
  useCurrentCost(state);

  const { scene } = state.shown.value;
  const [panes, popover, piece] = [state.panes.value, state.popover.value, state.piece.value];
  return (
    <>
      <section
        class="iv-workspace"
        aria-label={scene.title}
        hidden={piece !== null}
        tabIndex={-1}
        onKeyDown={(event) => handleKey(event, state)}
      >
        <Toolbar state={state} />
        {onBack && (
          <div class="iv-bar">
            <button type="button" class="iv-button" onClick={onBack}>
              <Icon name="left" /> Back
            </button>
            <span class="iv-clip iv-muted">{scene.title}</span>
          </div>
        )}
        {scene.trace && <Timeline state={state} />}
        {(scene.verdict || !!scene.trace?.steps.length) && <VerdictBar state={state} />}
        {scene.finding && <FindingBar state={state} finding={scene.finding} />}
        {scene.pairs && <DiffBar state={state} notes={scene.notes ?? []} />}
        {!!scene.notes?.length && (
          <div class="iv-bar iv-warning iv-notes" role="note">
            {scene.notes.map((note) => (
              <span key={note}>{note}</span>
            ))}
          </div>
        )}
        {scene.highlight && <MatchBar state={state} highlight={scene.highlight} />}
        {state.client.dead.value && (
          <div class="iv-bar iv-warning" role="alert">
            The kernel is gone. The graph still works.
            {document ? (
              <button type="button" class="iv-button" onClick={() => document.reopen()}>
                Restart
              </button>
            ) : (
              " For values, run the cell again."
            )}
          </div>
        )}
        <div class="iv-body" data-wide={state.wideInspector.value}>
          <div class="iv-panes" data-panes={panes}>
            <GraphPane state={state} onReady={onReady}>
              <Legend state={state} />
            </GraphPane>
            {panes !== "graph" && <TextPane state={state} />}
          </div>
          <Inspector state={state} />
          {popover === "inputs" && <InputsPanel state={state} />}
          {popover === "compare" && <ComparePanel state={state} />}
          {popover === "view" && <ViewMenu state={state} />}
          {popover === "help" && <Help state={state} />}
        </div>
      </section>
      {piece && <Explorer connection={piece.connection} onBack={piece.close} />}
    </>
  );
}
