/** The anywidget adapter: the explorer in a notebook cell. */
import type { RenderProps } from "@anywidget/types";
import { signal } from "@preact/signals";
import { mountExplorer } from "./explorer";

type Traits = {
  _scene: DataView;
  selection: readonly number[];
  cuts: readonly number[];
  _name: string;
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

  // ipywidgets marks the view of a widget whose kernel was restarted, or that came from a file.
  const isDisconnected = () => el.classList.contains("jupyter-widgets-disconnected");
  const shared = { selection: signal(model.get("selection")), cuts: signal(model.get("cuts")) };
  const stops = (["selection", "cuts"] as const).map((name) => {
    model.on(`change:${name}`, () => {
      shared[name].value = model.get(name);
    });
    return shared[name].subscribe((ids) => {
      if (ids === model.get(name) || isDisconnected()) return;
      model.set(name, ids);
      model.save_changes();
    });
  });

  const unmount = mountExplorer(frame, {
    scene: model.get("_scene"),
    live: true,
    name: model.get("_name"),
    shared,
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
    for (const stop of stops) stop();
    unmount();
    // A cell that runs again leaves its old widget in the kernel, where nobody can see it.
    if (!isDisconnected()) model.send({ type: "release" });
    frame.remove();
  };
}

export default { render };
