"""The explorer as a notebook widget."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

import anywidget
import traitlets

from irviz.ir import IRModule
from irviz.ir.errors import IRVizError
from irviz.view.handler import RequestHandler
from irviz.view.inputs import Inputs
from irviz.view.messages import BadRequestError, error_message
from irviz.view.payload import encode_scene
from irviz.view.scene import Scene
from irviz.view.still import still


class Explorer(anywidget.AnyWidget):
    """The widget that `irviz.show` returns. Each of these can be observed.

    selection: the selected IDs. Assign IDs or names to select from Python. In a diff they are
        those of the new version, and in a trace those of the module after `step`.
    cuts: the IDs that Extract makes inputs of. Assign IDs or names to cut from Python.
    step: in a trace, the index of the step that is shown, or None for the input. Read-only.
    extracted: the module that Extract made last, or None.
    inputs: what values are computed on, as read-only copies by name. Assign to it or to an item.
    height: in pixels.
    """

    _esm = Path(__file__).parent / "static" / "widget.js"
    _scene = traitlets.Bytes().tag(sync=True)
    _name = traitlets.Unicode().tag(sync=True)

    selection = traitlets.Any([]).tag(sync=True)
    cuts = traitlets.Any([]).tag(sync=True)
    step = traitlets.Int(None, allow_none=True, read_only=True).tag(sync=True)
    extracted = traitlets.Instance(IRModule, allow_none=True)
    inputs = traitlets.Any()
    height = traitlets.Int(min=200).tag(sync=True)

    def __init__(self, scene: Scene, *, inputs: Mapping[str, Any] | None, height: int) -> None:
        self._handler = RequestHandler(
            scene,
            lambda message, buffers: self.send(message, buffers),
            inputs=inputs,
            on_extracted=lambda module: setattr(self, "extracted", module),
            on_inputs=lambda: setattr(self, "inputs", self._handler.evaluation.inputs),
        )
        payload = encode_scene(scene, self._handler.evaluation)
        self.set_trait("step", scene.opening_step)
        super().__init__(_scene=payload, _name=uuid4().hex, selection=[], cuts=[], height=height)
        self.on_msg(lambda widget, message, buffers: self._handler.handle(message))

    @traitlets.default("inputs")
    def _current_inputs(self) -> Inputs:
        return Inputs(
            read=lambda: self._handler.evaluation.inputs,
            write=lambda feed: setattr(self, "inputs", feed),
        )

    @traitlets.validate("inputs")
    def _use_inputs(self, proposal: Mapping[str, Any]) -> Inputs:
        evaluation = self._handler.evaluation
        if proposal["value"] is not evaluation.inputs:
            self._handler.use(evaluation.with_inputs(proposal["value"]))
        return self._current_inputs()

    @traitlets.validate("selection", "cuts")
    def _selected_ids(self, proposal: Mapping[str, Any]) -> list[int]:
        return self._ids(proposal["value"], self.step)

    def _ids(self, keys: Any, step: Any) -> list[int]:
        if isinstance(keys, str) or not isinstance(keys, Iterable):
            raise IRVizError(
                f"the selection or the cuts are a list of IDs or names, such as [{keys!r}]"
            )
        scene = self._handler.scene
        subject = scene.timeline.subject_after(step) if scene.timeline else scene.subjects[-1]
        return list(dict.fromkeys(map(subject.id_of, keys)))

    def set_state(self, sync_data: Mapping[str, Any]) -> None:
        """Take a change from the page. A malformed one gets an error, and the true state back."""
        try:
            # Checked first: traitlets undoes a change only for its own kind of error.
            for name in ("selection", "cuts"):
                self._ids(sync_data.get(name, []), sync_data.get("step", self.step))
            super().set_state(sync_data)
        except (IRVizError, traitlets.TraitError) as error:
            self.send(error_message(None, BadRequestError(str(error))))
            self.send_state(["selection", "cuts", "step", "height"])

    def close(self) -> None:
        """Remove the widget's views, stop its work and free its values."""
        # A widget whose arguments were refused has no handler, and is still finalised.
        if hasattr(self, "_handler"):
            self._handler.close()
        super().close()

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]] | None:
        if (bundle := super()._repr_mimebundle_(**options)) is None:
            return None
        data, metadata = bundle
        picture = {"image/svg+xml": still(self._handler.scene)}
        return data | picture, metadata | {"irviz": {"still": True}}

    def __repr__(self) -> str:
        return self._handler.scene.plain_text()
