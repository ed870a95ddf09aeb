import { render } from "preact";
import type { Connection } from "./connection";
import { Explorer } from "./Explorer";
import { focusExplorer, guardKeys } from "./focus";
import styles from "./styles/index.css?bundled";

export type { Against, Connection, Listener, Message } from "./connection";

export { focusExplorer };

/** Fills `host`, which needs a height, with the explorer. Returns its teardown. */
export function mountExplorer(host: HTMLElement, connection: Connection): () => void {
  const root = host.appendChild(document.createElement("div"));
  root.className = "irviz";
  const mounted = new AbortController();
  guardKeys(root, mounted.signal);
  const onReady = () => {
    // A page or a tab holds the keys for the explorer until it is there. A cell does not.
    if (document.activeElement === host) focusExplorer(root);
    root.setAttribute("data-ready", "");
  };
  render(
    <>
      <style>{styles}</style>
      <Explorer connection={connection} onReady={onReady} />
    </>,
    root,
  );
  return () => {
    mounted.abort();
    render(null, root);
    root.remove();
  };
}
