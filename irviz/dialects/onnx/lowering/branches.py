"""From Relay's If, whose branches use any value, to ONNX's, whose branches are graphs."""

from collections.abc import Iterator, Sequence

from irviz.dialects.onnx.as_read import graph_operands
from irviz.dialects.onnx.attributes import OPSET, OUTPUTS
from irviz.dialects.onnx.flattening import leaves, projected
from irviz.ir import BodyRef, Call, Expr, Function, If, Tuple, TupleGetItem, Var, get_op, post_order
from irviz.ir.errors import SaveError
from irviz.ir.rewriting import substitute

# Protobuf parses messages nested 100 deep, and each subgraph takes three levels.
_MAX_DEPTH = 30


def with_closed_branches(function: Function, opset: int, depth: int = 0) -> Function:
    """`function` with `onnx.If` for each If. What only a branch needs moves into that branch."""
    roots = [*function.params, *function.unused, function.body]
    order = post_order(roots, children=graph_operands)
    if not any(isinstance(node, If) for node in order):
        return function
    if depth >= _MAX_DEPTH:
        raise SaveError(f"an ONNX file cannot hold an If nested over {_MAX_DEPTH} deep")
    outside = set(post_order(roots, children=_always_needed))
    done: dict[Expr, Expr] = {}
    for node in order:
        if isinstance(node, If) and node in outside:
            done[node] = _onnx_if(node, done, opset, depth)
        elif node in outside:
            done[node] = projected(node.with_children([done.get(c, c) for c in node.children]))
    return function.replace(body=done[function.body], unused=map(done.get, function.unused))


def _always_needed(node: Expr) -> Sequence[Expr]:
    return (node.cond,) if isinstance(node, If) else graph_operands(node)


def _onnx_if(node: If, outer: dict[Expr, Expr], opset: int, depth: int) -> Expr:
    args = [outer[node.cond]]
    attrs: dict[str, object] = {}
    for name, branch in (("then_branch", node.true_branch), ("else_branch", node.false_branch)):
        inside = post_order(branch, skip=outer, children=graph_operands)
        used = [branch, *(child for part in inside for child in part.children)]
        params: dict[Expr, Var] = {}
        stand_ins = {value: _captured(outer[value], params) for value in used if value in outer}
        open_body = Function(params.values(), _projected_all(substitute(branch, stand_ins)))
        body = with_closed_branches(open_body, opset, depth + 1)
        attrs[name] = BodyRef(len(args), len(params))
        args += [body, *params]
    count = len(leaves(body.body))
    attrs |= {OPSET: opset} if count == 1 else {OPSET: opset, OUTPUTS: count}
    call = Call(get_op("onnx.If"), args, attrs, span=node.span)
    results = [call] if count == 1 else [TupleGetItem(call, index) for index in range(count)]
    return _shaped_like(body.body, iter(results))


def _captured(value: Expr, params: dict[Expr, Var]) -> Expr:
    """What stands for an outer value inside a branch. A graph can capture no tuple."""
    if isinstance(value, Tuple):
        return Tuple(_captured(field, params) for field in value.fields)
    if isinstance(value, Call) and OUTPUTS in value.attrs:
        fields = (TupleGetItem(value, index) for index in range(value.attrs[OUTPUTS]))
        return _captured(Tuple(fields), params)
    return params.setdefault(value, Var("captured"))


def _projected_all(root: Expr) -> Expr:
    done: dict[Expr, Expr] = {}
    for node in post_order(root):
        done[node] = projected(node.with_children([done[child] for child in node.children]))
    return done[root]


def _shaped_like(model: Expr, values: Iterator[Expr]) -> Expr:
    if isinstance(model, Tuple):
        return Tuple(_shaped_like(field, values) for field in model.fields)
    return next(values)
