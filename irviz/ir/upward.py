"""The only places where a lower layer reaches a higher one, each resolved on first use."""

from importlib import import_module
from typing import Any


def to_text(item: object) -> str:
    """What `str` gives for an expression or a module."""
    return str(import_module("irviz.text").to_text(item))


def astext(item: object, *args: Any, **options: Any) -> str:
    """What the `astext` method gives for an expression or a module."""
    return str(import_module("irviz.text").astext(item, *args, **options))


def locate(expr: object, root: object) -> str:
    """How a message names an expression of a program."""
    return str(import_module("irviz.text").locate(expr, root))


def mimebundle(item: object, **options: Any) -> Any:
    """How a module, diff, trace or comparison shows itself in a notebook."""
    return import_module("irviz.view").mimebundle(item, **options)


def save_page(item: object, path: Any, **options: Any) -> None:
    """Write the explorer of `item` as one HTML file."""
    import_module("irviz.view.page").write(item, path, **options)


def diagram(item: object, *, function: str) -> Any:
    """The boxes and edges that the explorer shows for `item`, for Graphviz to draw."""
    return import_module("irviz.view.diagram").make_diagram(item, function=function)


def onnx_defaults(op_name: str, opset: int | None) -> dict[str, Any]:
    """The attributes that an ONNX node has where its file gives none."""
    schemas = import_module("irviz.dialects.onnx.ops.schemas")
    defaults = schemas.attribute_defaults(op_name.removeprefix("onnx."), opset)
    return {name: value for name, value in defaults.items() if value is not None}


def claim_memory(size: int) -> None:
    """Raise unless the process can spare `size` more bytes."""
    import_module("irviz.runtime.limits").claim_memory(size)
