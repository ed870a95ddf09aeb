/**
 * Shows a saved explorer's picture where its widget is gone. JupyterLab always prefers an output's
 * widget, even one that it can only report as "model not found".
 */
import type { DocumentRegistry } from "@jupyterlab/docregistry";
import type { Widget } from "@lumino/widgets";
import styles from "./stills.css?bundled";

/** As much of a notebook's panel as is needed, which spares a dependency on its package. */
interface Notebook extends Widget {
  content: { widgets: readonly { outputArea?: OutputArea }[] };
}

interface OutputArea {
  widgets: readonly Widget[];
  model: { get(index: number): Record<"data" | "metadata", Record<string, unknown>> | undefined };
}

export const stills: DocumentRegistry.IWidgetExtension<Widget, DocumentRegistry.IModel> = {
  createNew(panel, context) {
    panel.node.appendChild(document.createElement("style")).textContent = styles;
    void context.ready.then(() => {
      if (panel.isDisposed) return;
      for (const { outputArea } of (panel as Notebook).content.widgets) {
        outputArea?.widgets.forEach(({ node }, index) => {
          const output = outputArea.model.get(index);
          if (!output?.metadata.irviz) return;
          // As an image, nothing in it can run.
          const picture = encodeURIComponent(String(output.data["image/svg+xml"]));
          node.style.setProperty("--irviz-still", `url("data:image/svg+xml,${picture}")`);
          node.classList.add("irviz-saved");
        });
      }
    });
  },
};
