import { useLayoutEffect, useState } from "preact/hooks";
import type { Against } from "../connection";
import { Popover, Progress } from "../controls";
import type { ExplorerState } from "../state";
import { useAction } from "../useRequest";
import { FileField } from "./FileField";

/** Holds another file against a tab's model, with no code. */
export function ComparePanel({ state }: { state: ExplorerState }) {
  const request = useAction<{ piece: number }>(state.client);
  const [path, setPath] = useState("");
  const start = (against: Against) =>
    request.send({ type: "against", ...against }, ({ content, buffers }) => {
      state.popover.value = null;
      state.openPiece(
        content.piece,
        buffers[0],
        `${state.connection.name} against ${against.path}`,
      );
    });
  const { against } = state.connection;
  const wish = against?.value;
  useLayoutEffect(() => {
    if (!wish) return;
    against.value = null;
    setPath(wish.path ?? "");
    if (wish.path) start(wish);
  }, [wish]);
  const onSubmit = (event: SubmitEvent) => {
    event.preventDefault();
    start({ path, numbers: event.submitter?.getAttribute("name") !== "diff" });
  };
  return (
    <Popover title="Compare" onClose={() => state.togglePopover("compare")}>
      <span class="iv-muted">
        This model is the reference. The numbers are those of the inputs that you have loaded, or
        else of samples.
      </span>
      <form class="iv-save-form" onSubmit={onSubmit}>
        <FileField
          state={state}
          kind="models"
          label="The other model"
          path={path}
          onInput={setPath}
        />
        <span class="iv-actions">
          <button type="submit" class="iv-button iv-primary">
            Compare the numbers
          </button>
          <button type="submit" name="diff" class="iv-button">
            Diff the graphs
          </button>
        </span>
        <Progress request={request} />
      </form>
    </Popover>
  );
}
