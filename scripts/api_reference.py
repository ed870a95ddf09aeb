"""Writes the API reference from signatures and docstrings: `python -m scripts.api_reference`."""

import dataclasses
import inspect
import re
import typing
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import irviz
from irviz import relay
from irviz.ir import errors

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "<!-- Written by scripts/api_reference.py, from the docstrings. -->"

RESULTS = {
    "irviz.view.widget": ["Explorer"],
    "irviz.analysis.diffing": ["Diff"],
    "irviz.analysis.typing": ["Types"],
    "irviz.runtime": ["Values"],
    "irviz.runtime.summary": ["Summary"],
    "irviz.analysis.why_dynamic": ["DynamicShape", "Cause"],
    "irviz.precision": ["Repair", "RepairStep", "RepairWarning"],
    "irviz.patterns.search": ["Match"],
    "irviz.debug": [
        "Trace", "Step", "Event", "Comparison", "TensorPair", "TensorError", "Finding",
        "Divergence", "OutputCheck",
    ],
}  # fmt: skip
ELSEWHERE = {
    "irviz.formats.onnx": ["to_model"],
    "irviz.analysis.extraction": ["CutWarning"],
    "irviz.text": ["astext", "number"],
}
_TERM = re.compile(r"^([a-z_]+(?:, [a-z_]+)*): ", re.MULTILINE)


class _Spelled(str):
    """A default value that a signature prints as it is given here."""

    __repr__ = str.__str__


def parameters(item: Any) -> str:
    """The signature without types, which `help` and an editor give."""
    listed = []
    for parameter in inspect.signature(item).parameters.values():
        if parameter.name.startswith("_") or parameter.name in ("self", "cls"):
            continue
        default = parameter.default
        if default is not parameter.empty and " at 0x" in repr(default):
            default = _Spelled(getattr(default, "__name__", "..."))
        listed.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(listed))


def docstring(item: Any) -> str:
    """The item's own docstring as Markdown, where `name: meaning` lines become a list."""
    text = inspect.cleandoc(item.__doc__ or "")
    if inspect.isclass(item) and text.startswith(f"{item.__name__}("):
        return ""  # Made up by `dataclass`.
    paragraphs = [
        _TERM.sub(r"- `\1`: ", each) if _TERM.match(each) else each for each in text.split("\n\n")
    ]
    return "\n\n".join(paragraphs)


def summary(item: Any) -> str:
    """The first paragraph of the docstring, on one line."""
    return " ".join(docstring(item).partition("\n\n")[0].split())


def is_ours(item: Any) -> bool:
    return (getattr(item, "__module__", None) or "").startswith("irviz")


def members(owner: type) -> Iterator[str]:
    """A line for the fields that `owner` itself declares, then one per method and property."""
    if dataclasses.is_dataclass(owner) or hasattr(owner, "_fields"):
        fields = [f"`{name}`" for name in inspect.get_annotations(owner) if name[0] != "_"]
        if fields:
            yield f"- Fields: {', '.join(fields)}."
    if issubclass(owner, Enum):
        yield f"- Values: {', '.join(f'`{value.name}`' for value in owner)}."
    for name, member in vars(owner).items():
        overrides = any(hasattr(base, name) for base in owner.__bases__)
        if name.startswith("_") or (overrides and not member.__doc__):
            continue
        if isinstance(member, property | cached_property):
            yield f"- `.{name}` {summary(member)}".rstrip()
        elif inspect.isfunction(function := getattr(member, "__func__", member)):
            yield f"- `.{name}{parameters(function)}` {summary(function)}".rstrip()


def call_form(name: str, item: Any) -> str:
    """`name`, with the signature if that is ours rather than a library's."""
    makers = (item.__init__, item.__new__) if inspect.isclass(item) else ()
    is_made_here = any(map(is_ours, makers)) or inspect.isroutine(item)
    return name + parameters(item) if is_made_here else name


def entry(title: str, item: Any) -> str:
    """A section on one name."""
    if typing.get_origin(item):
        return f"### `{title}`\n\nA type alias, for annotations."
    parts = [f"### `{title}`", docstring(item)]
    if inspect.isclass(item):
        parts.append("\n".join(members(item)))
    return "\n\n".join(filter(None, parts))


def public_names(module: ModuleType) -> dict[str, Any]:
    """What `module` exports, submodules aside."""
    items = {name: getattr(module, name) for name in sorted(module.__all__, key=str.casefold)}
    return {name: item for name, item in items.items() if not inspect.ismodule(item)}


def entries(module: ModuleType) -> list[str]:
    return [entry(call_form(name, item), item) for name, item in public_names(module).items()]


def main_page() -> str:
    """irviz's own names."""
    results = [
        entry(name, getattr(import_module(home), name))
        for home, names in RESULTS.items()
        for name in names
    ]
    others = [
        entry(call_form(f"{home}.{name}", item := getattr(import_module(home), name)), item)
        for home, names in ELSEWHERE.items()
        for name in names
    ]
    kinds = [
        f"| `{name}` | {summary(kind)} |"
        for name, kind in vars(errors).items()
        if inspect.isclass(kind) and kind.__base__ is not Exception
    ]
    sections = [
        f"{NOTICE}\n# API reference",
        "[irviz](#irviz) · [Results](#results) · [Errors](#errors) · "
        "[In other modules](#in-other-modules) · "
        "[irviz.backend](#irvizbackend) · [The IR](api-ir.md) · [TVM's names](api-tvm.md)",
        "## irviz",
        *entries(irviz),
        "## Results",
        "The functions above return these.",
        *results,
        "## Errors",
        "These are in `irviz.ir.errors`, and derive from `irviz.IRVizError`.",
        "\n".join(["| Error | Raised when |", "|---|---|", *kinds]),
        "## In other modules",
        *others,
        "## irviz.backend",
        *entries(irviz.backend),
    ]
    return "\n\n".join(sections) + "\n"


def ir_page() -> str:
    """What passes and new ops are written with."""
    introduction = "These are in `irviz.ir`. [Extending](extending.md) shows them in use."
    sections = [f"{NOTICE}\n# API reference: the IR", introduction, *entries(irviz.ir)]
    return "\n\n".join(sections) + "\n"


def tvm_modules() -> Iterator[ModuleType]:
    """The modules that mirror TVM's, `relay` first."""
    yield from with_submodules(relay)
    for name in dir(irviz):
        item = getattr(irviz, name)
        if inspect.ismodule(item) and item not in (relay, irviz.ir, irviz.backend):
            yield item


def with_submodules(module: ModuleType) -> Iterator[ModuleType]:
    """`module`, and the modules below it that it offers."""
    yield module
    for name in dir(module) if module is relay else module.__all__:
        item = getattr(module, name)
        if inspect.ismodule(item) and item.__name__ == f"{module.__name__}.{name}":
            yield from with_submodules(item)


def tvm_page() -> str:
    """TVM's names. Each is described where it first appears, and only named after that."""
    sections = [
        f"{NOTICE}\n# API reference: TVM's names",
        "These follow TVM 0.19. [Relay without TVM](relay.md) says what differs.",
    ]
    seen = {(name, id(item)) for name, item in public_names(irviz.ir).items()}
    for module in tvm_modules():
        lines, repeated = [], []
        for name, item in public_names(module).items():
            if (name, id(item)) in seen:
                repeated.append(f"`{name}`")
                continue
            seen.add((name, id(item)))
            lines.append(f"- `{call_form(name, item)}` {summary(item) * is_ours(item)}".rstrip())
            if inspect.isclass(item) and is_ours(item):
                lines += [f"  {line}" for line in members(item)]
        also = repeated and f"Described above or in [the IR](api-ir.md): {', '.join(repeated)}."
        sections += [f"## {module.__name__}", "\n".join(lines), also or ""]
    return "\n\n".join(filter(None, sections)) + "\n"


PAGES = {DOCS / "api.md": main_page, DOCS / "api-ir.md": ir_page, DOCS / "api-tvm.md": tvm_page}

if __name__ == "__main__":
    for path, write in PAGES.items():
        path.write_text(write(), "utf-8")
