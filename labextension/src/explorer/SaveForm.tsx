import { useState } from "preact/hooks";
import { closing, Progress } from "./controls";
import { useOpeningFocus } from "./focus";
import type { Request } from "./useRequest";

interface Props {
  suggestion: string;
  label: string;
  /** The request that `onSave` sends. */
  request: Request<unknown>;
  onSave(path: string, overwrite: boolean): void;
  onClose(): void;
}

/** Asks for a name. Replacing a file takes a button of its own, which no repeated gesture hits. */
export function SaveForm({ suggestion, label, request, onSave, onClose }: Props) {
  const [path, setPath] = useState(suggestion);
  const { status } = request;
  const isWaiting = !!status && ["sent", "busy", "running"].includes(status.phase);
  return (
    <form
      class="iv-save-form"
      ref={useOpeningFocus()}
      onKeyDown={closing(onClose)}
      onSubmit={(event) => {
        event.preventDefault();
        if (!isWaiting) onSave(path, false);
      }}
    >
      <div class="iv-spread">
        <input
          class="iv-field iv-clip"
          type="text"
          aria-label={label}
          required
          value={path}
          onInput={(event) => {
            setPath(event.currentTarget.value);
            request.reset();
          }}
        />
        <button type="submit" class="iv-button">
          Write
        </button>
      </div>
      <Progress request={request} />
      {status?.phase === "failed" && status.code === "exists" && (
        <button
          type="button"
          class="iv-link"
          onClick={({ detail: clicks }) => clicks < 2 && onSave(path, true)}
        >
          Replace it
        </button>
      )}
    </form>
  );
}
