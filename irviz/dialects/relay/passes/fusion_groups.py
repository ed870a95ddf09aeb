"""Which nodes FuseOps puts together. The rules are TVM's.

A node joins its immediate post-dominator, the first node that all its uses lead to, when the fusion
patterns of everything on the way allow it. All that lies between joins too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from irviz.analysis.ancestry import TreeNode
from irviz.analysis.inference import Inference
from irviz.ir import Call, Constant, Expr, Fusion, Op, TensorType, Tuple, TupleGetItem, TupleType
from irviz.ir.traversal import has_bodies
from irviz.passes.editing import is_static, is_stored

_INLINE_DTYPES = ("bool", "float32", "float64", "int32", "int64")


class _Member:
    """An expression in the dataflow graph. Through `leader` it is also a group, or part of one."""

    __slots__ = (
        "dominator",
        "expr",
        "has_heavy_op",
        "leader",
        "path_pattern",
        "pattern",
        "size",
        "users",
    )

    def __init__(self, expr: Expr, pattern: Fusion) -> None:
        self.expr = expr
        self.pattern = pattern
        self.users: list[_Member] = []
        self.dominator: _Member | None = None
        self.path_pattern: int = Fusion.OPAQUE
        self.leader = self
        self.size = 1
        self.has_heavy_op = pattern == Fusion.OUT_ELEMWISE_FUSABLE

    def group(self) -> _Member:
        node = self
        while node.leader is not node:
            node.leader = node.leader.leader
            node = node.leader
        return node

    def join(self, target: _Member) -> None:
        own, other = self.group(), target.group()
        if own is not other:
            own.leader = other
            other.size += own.size
            if own.has_heavy_op:
                other.has_heavy_op, other.pattern = True, max(own.pattern, other.pattern)


def is_fusable_call(node: Expr) -> bool:
    """Whether `node` belongs in a fused function. ONNX nodes stay as their file has them."""
    is_op_call = isinstance(node, Call) and isinstance(node.op, Op)
    return is_op_call and not is_stored(node) and not has_bodies(node)


def group_roots(
    order: Sequence[Expr], inference: Inference, *, merge: bool, max_size: int
) -> dict[Expr, Expr]:
    """For each node of a post-order, the node whose value its group gives."""
    nodes = {expr: _Member(expr, _pattern(expr, inference)) for expr in order}
    if merge:
        _find_post_dominators(nodes, inference)
        for may_join in (_in_first_phase, _in_second_phase, _in_tuple_phase):
            for node in nodes.values():
                _try_to_join(node, may_join, max_size)
    return {expr: node.group().expr for expr, node in nodes.items()}


def _pattern(expr: Expr, inference: Inference) -> Fusion:
    if isinstance(expr, Call) and isinstance(expr.op, Op) and is_fusable_call(expr):
        depends_on_data = bool(expr.op.static_operands) and not is_static(inference.type(expr))
        return Fusion.OPAQUE if depends_on_data else expr.op.fusion
    if isinstance(expr, Tuple):
        return Fusion.TUPLE
    if isinstance(expr, TupleGetItem):
        type_ = inference.type(expr.tuple_value)
        is_flat = isinstance(type_, TupleType) and all(type(f) is TensorType for f in type_.fields)
        return Fusion.INJECTIVE if is_flat else Fusion.OPAQUE
    if isinstance(expr, Constant) and isinstance(type_ := expr.tensor.type, TensorType):
        is_inline = (
            type_.known_shape == () and type_.dtype in _INLINE_DTYPES and not expr.input_name
        )
        return Fusion.ELEMWISE if is_inline else Fusion.OPAQUE
    return Fusion.OPAQUE


def _edge_pattern(user: _Member, operand: Expr, inference: Inference) -> Fusion | None:
    """How `user` reads `operand`. None if it needs the operand as a value of its own."""
    type_ = inference.type(operand)
    if isinstance(user.expr, Tuple):
        return Fusion.INJECTIVE if isinstance(type_, TensorType) else None
    if isinstance(user.expr, TupleGetItem):
        return Fusion.INJECTIVE if user.pattern == Fusion.INJECTIVE else None
    if not is_fusable_call(user.expr):
        return None
    result = inference.type(user.expr)
    keeps_shape = (
        isinstance(type_, TensorType)
        and isinstance(result, TensorType)
        and type_.known_shape == result.known_shape
    )
    return Fusion.ELEMWISE if user.pattern == Fusion.BROADCAST and keeps_shape else user.pattern


def _find_post_dominators(nodes: dict[Expr, _Member], inference: Inference) -> None:
    outside = TreeNode()
    owners: dict[TreeNode, _Member] = {}
    meetings: dict[Expr, tuple[TreeNode, int]] = {}
    for expr, node in reversed(nodes.items()):
        parent, node.path_pattern = meetings.pop(expr, (outside, Fusion.OPAQUE))
        node.dominator = owners.get(parent)
        place = TreeNode(parent, node.path_pattern)
        owners[place] = node
        for operand in expr.children:
            if operand not in nodes:
                continue
            nodes[operand].users.append(node)
            edge = _edge_pattern(node, operand, inference)
            if edge is None:
                meetings[operand] = outside, Fusion.OPAQUE
                continue
            earlier, pattern = meetings.get(operand, (place, edge))
            meeting, on_the_way = earlier.meet(place)
            meetings[operand] = meeting, max(pattern, on_the_way, edge)


# For a node and its post-dominator: the highest patterns allowed between them and at the latter.
_Limits = tuple[Fusion, Fusion] | None


def _in_first_phase(node: _Member, sink: _Member) -> _Limits:
    if node.pattern == Fusion.OUT_ELEMWISE_FUSABLE and sink.pattern != Fusion.TUPLE:
        is_elementwise = node.path_pattern == Fusion.ELEMWISE
        return (Fusion.BROADCAST, Fusion.BROADCAST) if is_elementwise else None
    return _for_broadcast(node, sink)


def _in_second_phase(node: _Member, sink: _Member) -> _Limits:
    # Injective ops wait, so that convolutions and the like have taken what follows them.
    if node.pattern in (Fusion.INJECTIVE, Fusion.TUPLE) and sink.pattern != Fusion.TUPLE:
        return Fusion.INJECTIVE, Fusion.INJECTIVE
    return _for_broadcast(node, sink)


def _in_tuple_phase(node: _Member, sink: _Member) -> _Limits:
    is_absorbed_tuple = sink.pattern == Fusion.TUPLE and sink.group().pattern <= Fusion.INJECTIVE
    is_field = node.pattern <= Fusion.INJECTIVE and is_absorbed_tuple
    return (Fusion.INJECTIVE, Fusion.INJECTIVE) if is_field else None


def _for_broadcast(node: _Member, sink: _Member) -> _Limits:
    is_simple = node.pattern <= Fusion.BROADCAST and node.path_pattern <= Fusion.REDUCE
    if is_simple and sink.pattern != Fusion.TUPLE:
        return Fusion.INJECTIVE, Fusion.OUT_ELEMWISE_FUSABLE
    return None


def _try_to_join(
    node: _Member, may_join: Callable[[_Member, _Member], _Limits], max_size: int
) -> None:
    sink = node.dominator
    if sink is None or node.group() is sink.group() or (limits := may_join(node, sink)) is None:
        return
    on_the_way, at_the_sink = limits
    if sink.group().pattern > at_the_sink:
        return
    size, members = sink.group().size, []
    for member in _up_to(node, sink):
        size += member.size
        if size > max_size or (member is not node and member.group().pattern > on_the_way):
            return
        members.append(member)
    for member in members:
        member.join(sink)


def _up_to(source: _Member, sink: _Member) -> Iterator[_Member]:
    """The nodes on the ways from `source` to `sink`, but for the latter."""
    seen = {sink}
    pending = [iter([source])]
    while pending:
        node = next(pending[-1], None)
        if node is None:
            pending.pop()
        elif node not in seen:
            seen.add(node)
            yield node
            pending.append(iter(node.users))
