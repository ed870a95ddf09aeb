"""Chooses the one version of each domain that a model is written in."""

from collections.abc import Iterable, Mapping
from functools import cache

from onnx import defs

from irviz.dialects.onnx.attributes import OPSET, OUTPUTS
from irviz.dialects.onnx.names import OP_PREFIX, split_op_name
from irviz.ir import Call, Op

# For a module that came from no model: runtimes support it, and few Relay ops need a newer one.
DEFAULT_OPSET = 21
_NEWER_COUNTERPARTS = {"cumprod": 26}

# The versions at which an op changed its meaning but not the form of its attributes and inputs.
_SILENT_CHANGES = {
    "Softmax": 13, "LogSoftmax": 13, "Hardmax": 13, "GroupNormalization": 21, "GridSample": 20,
    "RoiAlign": 16, "Resize": 11, "DFT": 20,
}  # fmt: skip


@cache
def find_schema(domain: str, op_type: str, version: int | None) -> defs.OpSchema | None:
    """The definition of an op in one version of its domain, or in the newest."""
    try:
        return defs.get_schema(op_type, min(version or 2**30, 2**30), domain)
    except (defs.SchemaError, TypeError):
        return None


def is_onnx_call(call: Call) -> bool:
    """Whether `call` is of an `onnx.*` op."""
    return isinstance(call.op, Op) and call.op.name.startswith(OP_PREFIX)


def target_opsets(calls: Iterable[Call], imported: Mapping[str, int]) -> dict[str, int]:
    """The versions `imported` by the model, and for other domains the newest that `calls` need."""
    stated: dict[str, int] = {}
    needed = {"": DEFAULT_OPSET}
    for call in calls:
        if not is_onnx_call(call):
            if isinstance(call.op, Op):
                needed[""] = max(needed[""], _NEWER_COUNTERPARTS.get(call.op.name, 0))
            continue
        domain, op_type = split_op_name(str(call.op))
        if OPSET in call.attrs:
            stated[domain] = max(stated.get(domain, 1), call.attrs[OPSET])
        elif not fits_version(call, needed.setdefault(domain, 1)):
            schema = find_schema(domain, op_type, None)
            needed[domain] = max(needed[domain], schema.since_version if schema else 1)
    return {**needed, **stated, **imported}


def fits_version(call: Call, version: int | None) -> bool:
    """Whether an ONNX call, written as it is, means the same in `version` of its domain."""
    own_version = call.attrs.get(OPSET)
    if own_version == version:
        return True
    domain, op_type = split_op_name(str(call.op))
    own, other = (find_schema(domain, op_type, v) for v in (own_version, version))
    if own is None or other is None:
        return own is None and own_version is None
    low, high = sorted((own.since_version, other.since_version))
    if low == high:
        return True
    if low < _SILENT_CHANGES.get(op_type, 0) <= high or other.deprecated:
        return False
    given = call.attrs.keys() - {OPSET, OUTPUTS}
    defaulted = (own.attributes.keys() & other.attributes.keys()) - given
    return (
        given <= other.attributes.keys()
        and all(name in given for name, a in other.attributes.items() if a.required)
        and all(
            own.attributes[n].default_value == other.attributes[n].default_value for n in defaulted
        )
        and other.min_input <= len(call.args) <= other.max_input
        and other.min_output <= call.attrs.get(OUTPUTS, 1) <= other.max_output
    )
