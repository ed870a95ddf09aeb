"""What lets an object print and show itself. Each is imported on first use."""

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
