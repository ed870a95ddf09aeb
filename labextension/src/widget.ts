/** The anywidget adapter: the explorer in a notebook cell. */
import type { RenderProps } from "@anywidget/types";
import { signal } from "@preact/signals";
import { mountExplorer } from "./explorer";

type Traits = {
  _scene: DataView;
  selection: readonly number[];
  step: number | null;
  height: number;
};

function render({ model, el }: RenderProps<Traits>): () => void {
  const frame = el.appendChild(document.createElement("div"));
  frame.className = "irviz-frame";
  const resize = () => {
    frame.style.height = `${model.get("height")}px`;
  };
  resize();
  model.on("change:height", resize);

  const selection = signal(model.get("selection"));
  model.on("change:selection", () => {
    selection.value = model.get("selection");
  });
  // ipywidgets marks the view of a widget whose kernel was restarted, or that came from a file.
  const isDisconnected = () => el.classList.contains("jupyter-widgets-disconnected");
  const stopSharing = selection.subscribe((ids) => {
    if (ids === model.get("selection") || isDisconnected()) return;
    model.set("selection", ids);
    model.save_changes();
  });

  const unmount = mountExplorer(frame, {
    scene: model.get("_scene"),
    live: true,
    selection,
    step: {
      get: () => model.get("step"),
      set(step) {
        if (isDisconnected() || step === model.get("step")) return;
        model.set("step", step);
        model.save_changes();
      },
      listen(onChange) {
        model.on("change:step", onChange);
        return () => model.off("change:step", onChange);
      },
    },
    send(message) {
      if (isDisconnected()) throw new Error("The widget has no kernel.");
      model.send(message);
    },
    listen(listener) {
      model.on("msg:custom", listener);
      return () => model.off("msg:custom", listener);
    },
  });
  // anywidget itself removes this view's listeners from the model.
  return () => {
    stopSharing();
    unmount();
    frame.remove();
  };
}

export default { render };
