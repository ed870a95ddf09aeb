"""Writes the table in docs/onnx-ops.md from the declarations of the ONNX ops."""

from collections import defaultdict
from pathlib import Path

import onnx

from irviz.dialects.onnx.ops import declaration_of
from irviz.dialects.onnx.ops.contrib.signatures import CONTRIB_OPS
from irviz.dialects.onnx.ops.declaration import Declaration
from irviz.dialects.onnx.ops.function_bodies import has_body

PAGE = Path(__file__).parents[1] / "docs" / "onnx-ops.md"
OLDEST_OPSET = 7
MARK = "<!-- The rest is written by scripts/onnx_ops_table.py. -->\n"
INTRODUCTION = """\
## The ops

irviz computes {computed} of the {total} ops in onnx {version}, in opsets {oldest} to {newest}.

In the table, *Relay ops* means that `relay.frontend.from_onnx` rewrites the op, and
*function body* that it runs as the other ONNX ops that define it. "Since" is the first opset in
which it is computed.

| Op | Since | Computed by | Refused with |
|---|---|---|---|
"""
CONTRIB_HEADING = """\
### ONNX Runtime's ops

| Op | Computed by | Refused with |
|---|---|---|
"""


def method(declaration: Declaration) -> str:
    """How the op is computed, or the empty string."""
    if declaration.op_type == "Constant":
        return "the reader"
    if declaration.decompose:
        may_decline = declaration.kernel and not declaration.always_kernel
        return "Relay ops, or a kernel" if may_decline else "Relay ops"
    return "a kernel" if declaration.kernel else "function body" if declaration.uses_body else ""


def page() -> str:
    """The text of the page."""
    versions = defaultdict(list)
    for schema in onnx.defs.get_all_schemas_with_history():
        versions[f"{schema.domain}.{schema.name}".lstrip(".")].append(schema)
    rows, lacking = [], []
    for op_type, schemas in sorted(versions.items()):
        declaration = declaration_of(op_type)
        usable = [s.since_version for s in schemas if has_body(s) or not declaration.uses_body]
        if how := method(declaration):
            since = min(usable) if "." in op_type else max(min(usable), OLDEST_OPSET)
            rows.append(f"| {op_type} | {since} | {how} | {declaration.limits} |\n")
        else:
            lacking.append(op_type)
    introduction = INTRODUCTION.format(
        computed=len(rows),
        total=len(versions),
        version=".".join(onnx.__version__.split(".")[:2]),
        oldest=OLDEST_OPSET,
        newest=onnx.defs.onnx_opset_version(),
    )
    listed = "".join(f"- {op_type}\n" for op_type in lacking)
    prose = PAGE.read_text().partition(MARK)[0]
    contrib = "".join(
        f"| {d.op_type} | {method(d) or 'ONNX Runtime; irviz only types it'} | {d.limits} |\n"
        for d in map(declaration_of, sorted(CONTRIB_OPS))
    )
    tables = f"{introduction}{''.join(rows)}\n{CONTRIB_HEADING}{contrib}"
    return f"{prose}{MARK}{tables}\n## Not computed\n\n{listed}"


if __name__ == "__main__":
    PAGE.write_text(page())
