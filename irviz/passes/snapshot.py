"""The module as a pass found it, typed once for all its functions."""

from __future__ import annotations

from functools import cached_property

from irviz.analysis.inference import Inference, infer
from irviz.ir import IRModule


class Snapshot(IRModule):
    """A module that nothing changes any more."""

    @staticmethod
    def of(module: IRModule) -> Snapshot:
        """`module` itself if it is a snapshot, or else a snapshot of it."""
        return module if isinstance(module, Snapshot) else Snapshot(module.functions)

    @cached_property
    def inference(self) -> Inference:
        """The facts about all its functions."""
        return infer(self)
