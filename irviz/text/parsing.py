"""Reads text of either dialect as a module or as an expression. Types are not inferred."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from irviz.ir import Expr, IRModule
from irviz.ir.collector import collector_paused
from irviz.ir.errors import LoadError
from irviz.text.metadata import read_metadata
from irviz.text.parser import Parser
from irviz.text.tokens import ParseError

MAX_PROGRAM_SIZE = 2**27

_METADATA_MARK = re.compile(r"^[ \t]*+(?:#\[metadata\]|METADATA:)", re.MULTILINE)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
# "[12:01:02] transform.cc:679: PrintIR():" from TVM's log, or a title that ends in a colon.
_LOG_TITLE = re.compile(
    r"\A(\s*+)(?:\[\d\d:\d\d:\d\d\] \S+:(?=\s))?(?:[^\n%#/]{0,200}:(?=[ \t\r]*+\n))?"
)


@collector_paused()
def parse(
    source: str,
    *,
    init_meta_table: Mapping[str, Sequence[Any]] | None = None,
    init_module: IRModule | None = None,
    lenient: bool = False,
) -> IRModule:
    """The module that `source` describes. A bare function or expression becomes `main`.

    init_meta_table: `{"relay.Constant": [...]}`, for a text without its metadata section.
    init_module: functions that the text may call or replace. They are part of the result.
    lenient: read a missing constant as a placeholder, and keep unknown ops and global functions.
        Pass over a log's title line and colour codes, and the definitions of data types.
    """
    return _parser(source, init_meta_table, lenient).module(init_module or IRModule())


def parse_expr(source: str, *, init_meta_table: Mapping[str, Sequence[Any]] | None = None) -> Expr:
    """The expression that `source` describes."""
    return _parser(source, init_meta_table, lenient=False).expression()


def program_size(source: str) -> int:
    """How many characters come before the metadata section, if that is within the limit."""
    mark = _METADATA_MARK.search(source)
    size = mark.start() if mark else len(source)
    if size > MAX_PROGRAM_SIZE:
        raise LoadError(f"the program is past the limit of {MAX_PROGRAM_SIZE:,} characters")
    return size


def _parser(source: str, given: Mapping[str, Sequence[Any]] | None, lenient: bool) -> Parser:
    if not isinstance(source, str):
        raise LoadError(f"expected text, got {type(source).__name__}: irviz.load opens files")
    source = source.removeprefix("\ufeff")
    if lenient:
        source = _LOG_TITLE.sub(r"\1", _COLOUR_CODE.sub("", source), count=1)
    size = program_size(source)
    mark = _METADATA_MARK.match(source, size)
    table = {**(given or {}), **(_metadata(source, mark) if mark else {})}
    return Parser(source[:size], table, lenient)


def _metadata(source: str, mark: re.Match[str]) -> Mapping[str, Sequence[Any]]:
    try:
        return read_metadata(source[mark.end() :])
    except json.JSONDecodeError as error:
        reason = f"the metadata is cut short or is not JSON: {error.msg}"
        raise ParseError.at(source, mark.end() + error.pos, reason) from None
    except LoadError as error:
        raise ParseError.at(source, mark.start(), f"the metadata is damaged: {error}") from None
