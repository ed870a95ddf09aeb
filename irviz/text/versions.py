"""The two versions of the text format, and how their paddings differ."""

import re
from collections.abc import Mapping
from typing import Any

from irviz.ir import Op

CURRENT = "0.0.5"
OLD = "0.0.4"
HEADERS = {CURRENT: f'#[version = "{CURRENT}"]', OLD: f"v{OLD}"}
METADATA_MARKS = {CURRENT: "#[metadata]", OLD: "METADATA:"}
OMISSION_NOTES = {
    CURRENT: "/* For debugging purposes the metadata section has been omitted.\n"
    " * If you would like to see the full metadata section you can set the \n"
    " * option to `True` when invoking `astext`. \n */",
    OLD: "// meta data omitted. you can use show_meta_data=True to include meta data",
}


def with_short_padding(op: Op, attrs: Mapping[str, Any]) -> Mapping[str, Any]:
    """`attrs` as 0.0.4 has them: a symmetric padding is one number for each axis."""
    rank, padding = _padding(op, attrs)
    is_symmetric = rank and len(padding) == 2 * rank and padding[:rank] == padding[rank:]
    return {**attrs, "padding": padding[:rank]} if is_symmetric else attrs


def with_full_padding(op: Op, attrs: Mapping[str, Any]) -> Mapping[str, Any]:
    """The inverse of `with_short_padding`."""
    rank, padding = _padding(op, attrs)
    return {**attrs, "padding": padding * 2} if rank and len(padding) == rank else attrs


def _padding(op: Op, attrs: Mapping[str, Any]) -> tuple[int, tuple[int, ...]]:
    rank, padding = re.match(op.dialect.syntax.windowed, op.name), attrs.get("padding")
    return (int(rank[1]), padding) if rank and isinstance(padding, tuple) else (0, ())
