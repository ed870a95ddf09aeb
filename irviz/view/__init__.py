"""The explorer: a widget, what it sends to the page, and the answers to the page's requests."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from irviz.ir.interrupts import uninterrupted

if TYPE_CHECKING:
    from irviz.precision import Repair
    from irviz.view.widget import Explorer

__all__ = ["mimebundle", "show"]


def show(
    source: Any,
    *,
    inputs: Mapping[str, Any] | None = None,
    highlight: Any = None,
    overlay: Mapping[Any, Any] | None = None,
    function: str | None = None,
    height: int = 680,
) -> Explorer:
    """Explore a module, expression, diff, trace, comparison, finding or repair, or a model's file.

    inputs: arrays by name, to compute values on. Without them the widget offers samples.
    highlight: a dataflow pattern, or a list of IDs or names, to step through.
    overlay: a dict from ID or name to a number, to colour the graph by. For several overlays, a
        dict from each one's title to such a dict.
    function: which of the module's functions to show, if not `main`.
    """
    # Imported here, so that exports and the command line do not load the widget stack.
    with uninterrupted():
        from irviz.view.scene import make_scene
        from irviz.view.widget import Explorer

    scene = make_scene(source, function=function, highlight=highlight, overlay=overlay)
    return Explorer(scene, inputs=inputs, height=height)


def mimebundle(item: object, **options: Any) -> Any:
    """How a module or diff shows itself as a cell's result. A terminal gets its text."""
    from IPython.core.getipython import get_ipython

    from irviz.precision import Repair

    if getattr(get_ipython(), "kernel", None) is None:
        return {"text/plain": str(item)}
    if isinstance(item, Repair):
        return _with_summary(item, **options)
    return show(item)._repr_mimebundle_(**options)


def _with_summary(repair: Repair, **options: Any) -> Any:
    from ipywidgets import HTML, VBox

    from irviz.view.repair_summary import summary

    page = summary(repair)
    box = VBox([HTML(page), show(repair)])
    return box._repr_mimebundle_(**options) | {"text/html": page, "text/plain": str(repair)}
