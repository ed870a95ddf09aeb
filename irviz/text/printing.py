"""The ways to print a program: for `str`, for `astext`, for a file, by line, and for an error."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from irviz.ir import Expr, Function, If, IRModule, Let, Type, Var, post_order
from irviz.ir.collector import collector_paused
from irviz.ir.errors import IRVizError, SaveError
from irviz.text import versions
from irviz.text.layout import ATOMS
from irviz.text.metadata import write_metadata
from irviz.text.numbering import Numbering, number
from irviz.text.parsing import MAX_PROGRAM_SIZE
from irviz.text.printer import Printer
from irviz.text.spelling import Speller, Style

_LONGEST_QUOTATION = 200


class Line(NamedTuple):
    """A line of text, and the ID of the expression that it defines, if any."""

    text: str
    id: int | None


def to_text(program: IRModule | Expr) -> str:
    """The text of `str(program)`: no header and no metadata."""
    printer = Printer(Style())
    text = printer.program(program)
    return f"{text}\n" if printer.speller.has_metadata else text


def astext(
    program: IRModule | Expr,
    show_meta_data: bool = True,
    annotate: Callable[[Any], str] | None = None,
    *,
    version: str = versions.CURRENT,
) -> str:
    """The text with its header, as TVM writes it. Floats are rounded to six digits.

    show_meta_data: append the section that holds the constants.
    annotate: called with each expression and op; gives the text to put after it, in place of the
        type comment.
    version: "0.0.5", or "0.0.4" for the older dialect.
    """
    if version not in versions.HEADERS:
        raise IRVizError(f"there is no text version {version!r}: use '0.0.5' or '0.0.4'")
    return _document(program, Style(version, annotate=annotate), show_meta_data)


def exact_text(program: IRModule | Expr) -> str:
    """The text of a saved file: `astext`, but with every digit and every source name."""
    return _document(program, Style(exact=True), show_meta_data=True)


def lines(
    program: IRModule | Expr,
    *,
    function: str = "main",
    types: Callable[[Expr], Type] | None = None,
) -> list[Line]:
    """The text of one function, line by line. `types` supplies the type comments."""
    numbering = number(program, function)
    printer = Printer(Style(types=types))
    if isinstance(program, IRModule):
        printer.definition(numbering.layout, function, program[function])
    else:
        printer.expression(numbering.layout, program)
    return [
        Line(text, None if expr is None else numbering.ids.get(expr))
        for text, expr in zip(printer.lines, printer.defined, strict=True)
    ]


def locate(expr: Expr, root: IRModule | Expr) -> str:
    """Names `expr` for an error message: `%3 = add(%1, %2)`, with its function and source."""
    roots = dict(root.items()) if isinstance(root, IRModule) else {"main": root}
    for name in sorted(roots, key=lambda name: name != "main"):
        if expr is roots[name] and isinstance(expr, Function):
            return f"@{name}" if isinstance(root, IRModule) else "the function"
        if expr in set(post_order(roots[name])):
            function = "" if name == "main" else f" in @{name}"
            return _quotation(expr, number(roots[name])) + function + _source(expr)
    return locate(expr, expr)


@collector_paused()
def _document(program: IRModule | Expr, style: Style, show_meta_data: bool) -> str:
    printer = Printer(style)
    parts = [versions.HEADERS[style.version], printer.program(program)]
    if style.exact and sum(len(part) + 1 for part in parts) > MAX_PROGRAM_SIZE:
        raise SaveError(f"the program would pass the limit of {MAX_PROGRAM_SIZE:,} characters")
    if printer.speller.has_metadata and show_meta_data:
        section = write_metadata(printer.speller.constants, filter(None, printer.defined))
        parts += [versions.METADATA_MARKS[style.version], section]
    elif printer.speller.has_metadata:
        parts.append(versions.OMISSION_NOTES[style.version])
    return "\n".join(parts)


def _quotation(expr: Expr, numbering: Numbering) -> str:
    speller = Speller(Style(annotate=lambda _: ""))
    speller.enter(numbering.layout)
    if isinstance(expr, If):
        text = f"if ({speller.reference(expr.cond)}) ..."
    elif isinstance(expr, Let):
        text = f"let {speller.reference(expr.var)} = ..."
    elif isinstance(expr, Function):
        text = f"fn ({', '.join(map(speller.reference, expr.params))}) ..."
    else:
        text = speller.declaration(expr) if isinstance(expr, Var) else speller.simple(expr)
    if len(text) > _LONGEST_QUOTATION:
        text = f"{text[:_LONGEST_QUOTATION]}..."
    id_ = numbering.ids[expr]
    return f"{text} (ID {id_})" if isinstance(expr, ATOMS) else f"%{id_} = {text}"


def _source(expr: Expr) -> str:
    if expr.span is None or not (expr.span.name or expr.span.tensor):
        return ""
    return f" (node {expr.span.name!r})" if expr.span.name else f" (tensor {expr.span.tensor!r})"
