"""Relay: its ops, the passes that name them, and its files."""

from irviz.ir import Dialect, FileFormat

DIALECT = Dialect(
    prefix="",
    ops="irviz.dialects.relay.ops",
    formats=(
        FileFormat(".relay", "irviz.dialects.relay.file:read", "irviz.dialects.relay.file:write"),
    ),
)
