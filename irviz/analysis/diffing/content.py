"""What a node holds apart from its operands, its name and its inferred type."""

from collections.abc import Callable, Hashable
from weakref import WeakKeyDictionary

import numpy as np

from irviz.ir import (
    Call,
    Constant,
    Expr,
    Function,
    GlobalVar,
    Op,
    TensorData,
    Tuple,
    TupleGetItem,
    Type,
)
from irviz.ir.dialect import resolved

_SAMPLED_ELEMENTS = 32
_COMPARED_AT_ONCE = 1 << 16
# Reading a model's weights twice can take minutes.
_are_equal: WeakKeyDictionary[TensorData, WeakKeyDictionary[TensorData, bool]] = WeakKeyDictionary()


def kind(node: Expr) -> str:
    """The op of a call, or else the class of the node."""
    if isinstance(node, Call) and isinstance(node.op, Op):
        return node.op.name
    return type(node).__name__


def label(node: Expr) -> Hashable:
    """Equal for nodes with the same content. A large tensor counts by a sample of its elements."""
    if isinstance(node, Call | Function):
        return kind(node), len(node.children), _unversioned(node)
    if isinstance(node, Constant):
        return node.tensor.type, bool(node.input_name), _sample(node.tensor)
    if isinstance(node, TupleGetItem):
        return kind(node), node.index
    return kind(node), node.name_hint if isinstance(node, GlobalVar) else len(node.children)


def same_content(old: Expr, new: Expr) -> bool:
    """Whether the two would be the same node, given the same operands, as far as can be seen."""
    if isinstance(old, Constant) and isinstance(new, Constant):
        return bool(old.input_name) == bool(new.input_name) and same_tensor(old.tensor, new.tensor)
    if type(old) is Call and type(new) is Call and old.attrs.key == new.attrs.key:
        return kind(old) == kind(new) and len(old.args) == len(new.args)
    return type(old) is type(new) and label(old) == label(new)


def changes_meaning(old: Expr, new: Expr, type_of: Callable[[Expr], Type]) -> bool:
    """Whether two nodes of the same content differ by the versions of their dialect."""
    if not (isinstance(old, Call) and isinstance(new, Call) and isinstance(new.op, Op)):
        return False
    if old.attrs.key == new.attrs.key:
        return False
    means_the_same = new.op.dialect.means_the_same
    return means_the_same is None or not resolved(means_the_same)(old, new, type_of)


def why_unchecked(old: Expr, new: Expr) -> str | None:
    """Why the elements of two constants cannot be compared, if they cannot."""
    if isinstance(old, Constant) and isinstance(new, Constant) and old.tensor is not new.tensor:
        return old.tensor.missing or new.tensor.missing
    return None


def is_literal(node: Expr) -> bool:
    """Whether `node` means the same wherever it stands, so that sharing it or not is no change."""
    if isinstance(node, Constant):
        return not node.input_name
    return isinstance(node, GlobalVar) or (isinstance(node, Tuple) and not node.fields)


def operands(node: Expr) -> tuple[Expr, ...]:
    """The children of `node`, in an order that keeps the position of a function's body fixed."""
    return (node.body, *node.params, *node.unused) if isinstance(node, Function) else node.children


def _unversioned(node: Call | Function) -> Hashable:
    """A version mostly says nothing of the node that carries it, so it has no part in pairing."""
    key, op = node.attrs.key, getattr(node, "op", None)
    version = op.dialect.version_attribute if isinstance(op, Op) else None
    assert isinstance(key, tuple)
    return tuple([item for item in key if item[0] != version]) if version in node.attrs else key


def _sample(tensor: TensorData) -> Hashable:
    if tensor.missing is not None:
        return None
    sample = tensor.array
    if sample.size > _SAMPLED_ELEMENTS:
        sample = sample.reshape(-1)[:: sample.size // _SAMPLED_ELEMENTS]
    return tuple(sample.flat) if sample.dtype.kind in "OSUT" else sample.tobytes()


def same_tensor(old: TensorData, new: TensorData) -> bool:
    """Whether both have the same type and bits. Missing elements count as equal."""
    if old is new:
        return True
    if old.type != new.type:
        return False
    if old.missing is not None or new.missing is not None:
        return True
    left, right = old.array.reshape(-1), new.array.reshape(-1)
    if left.dtype.kind in "OSUT":
        return bool(np.array_equal(left, right))
    if left.size <= _COMPARED_AT_ONCE:
        return left.tobytes() == right.tobytes()
    known = _are_equal.setdefault(old, WeakKeyDictionary())
    if new not in known:
        parts = (slice(at, at + _COMPARED_AT_ONCE) for at in range(0, left.size, _COMPARED_AT_ONCE))
        known[new] = all(left[part].tobytes() == right[part].tobytes() for part in parts)
    return known[new]
