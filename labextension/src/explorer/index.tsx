import { render } from "preact";
import type { Connection } from "./connection";
import { Explorer } from "./Explorer";
import styles from "./styles/index.css?bundled";

export type { Connection, Listener, Message } from "./connection";

/** Fills `host`, which needs a height, with the explorer. Returns its teardown. */
export function mountExplorer(host: HTMLElement, connection: Connection): () => void {
  const root = host.appendChild(document.createElement("div"));
  root.className = "irviz";
  // Without this, JupyterLab takes single keys as notebook commands.
  root.dataset.lmSuppressShortcuts = "true";
  render(
    <>
      <style>{styles}</style>
      <Explorer connection={connection} onReady={() => root.setAttribute("data-ready", "")} />
    </>,
    root,
  );
  return () => {
    render(null, root);
    root.remove();
  };
}
