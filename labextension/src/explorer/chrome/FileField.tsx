import { useState } from "preact/hooks";
import type { ExplorerState } from "../state";
import { useRequest } from "../useRequest";

interface Props {
  state: ExplorerState;
  kind: "feeds" | "models";
  label: string;
  path: string;
  onInput(path: string): void;
}

/** A field for a path, which suggests the files of one kind in the kernel's folder. */
export function FileField({ state, kind, label, path, onInput }: Props) {
  const [list] = useState(() => `irviz-files-${Math.random()}`);
  const request = useRequest<Record<typeof kind, string[]>>(state.client, { type: "files" });
  const names = request.reply?.content[kind] ?? [];
  return (
    <>
      <input
        class="iv-field iv-clip"
        type="text"
        value={path}
        onInput={(event) => onInput(event.currentTarget.value)}
        aria-label={label}
        placeholder={label}
        autocomplete="off"
        required
        list={list}
      />
      <datalist id={list}>
        {names.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  );
}
