"""Relay: its ops, the passes that name them, and its files."""

from irviz.ir import Dialect, FileFormat
from irviz.ir.dialect import Syntax

_OPERATORS = {
    "*": "multiply", "/": "divide", "+": "add", "-": "subtract", "neg": "negative",
    "<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal",
    "==": "equal", "!=": "not_equal", "astype": "cast",
}  # fmt: skip

DIALECT = Dialect(
    prefix="",
    ops="irviz.dialects.relay.ops",
    formats=(
        FileFormat(".relay", "irviz.dialects.relay.file:read", "irviz.dialects.relay.file:write"),
    ),
    syntax=Syntax(
        _OPERATORS,
        echoed={"arange": ("start", "stop", "step")},
        windowed=r"nn\.\w*?([123])d",
        bias="nn.bias_add",
    ),
)
