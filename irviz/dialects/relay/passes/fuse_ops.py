"""FuseOps: wrap each group of ops that could be one kernel in a function marked `Primitive`."""

from collections import defaultdict
from collections.abc import Sequence

from irviz.analysis.inference import Inference
from irviz.dialects.relay.passes.fusion_groups import group_roots, is_fusable_call
from irviz.ir import Call, Expr, Function, TensorType, TupleGetItem, Var, post_order
from irviz.ir.traversal import outside_bodies
from irviz.passes.context import PassContext
from irviz.passes.editing import for_each_function, is_primitive, op_name
from irviz.passes.manager import Pass, built_in
from irviz.passes.snapshot import Snapshot

_DEFAULT_MAX_DEPTH = 256
_RESHAPES = (
    "contrib_reverse_reshape", "dyn.reshape", "dyn.squeeze", "expand_dims", "nn.batch_flatten",
    "reshape", "squeeze",
)  # fmt: skip


@built_in
def FuseOps(fuse_opt_level: int = -1) -> Pass:
    """Fuse ops. At level 0 each gets a function of its own; -1 takes the context's `opt_level`.

    The context's option "relay.FuseOps.max_depth" bounds the size of a group.
    """

    def fuse(function: Function, module: Snapshot) -> Expr:
        context = PassContext.current()
        level = context.opt_level if fuse_opt_level == -1 else fuse_opt_level
        max_size = context.config.get("relay.FuseOps.max_depth", _DEFAULT_MAX_DEPTH)
        module.inference.check(reachable_only=True)
        order = post_order(function, children=_open_children)
        roots = group_roots(order, module.inference, merge=level > 0, max_size=max_size)
        return _wrap_groups(roots, module.inference)[function]

    return for_each_function("FuseOps", 0, fuse)


def _open_children(node: Expr) -> Sequence[Expr]:
    is_closed = is_primitive(node) or (isinstance(node, Function) and "Compiler" in node.attrs)
    return () if is_closed else outside_bodies(node)


def _wrap_groups(roots: dict[Expr, Expr], inference: Inference) -> dict[Expr, Expr]:
    done: dict[Expr, Expr] = {}
    inputs: defaultdict[Expr, dict[Expr, Var]] = defaultdict(dict)
    op_names: defaultdict[Expr, set[str]] = defaultdict(set)
    for node, root in roots.items():
        if op_name(node) == "annotation.stop_fusion":
            done[node] = done[node.children[0]]
            continue
        if not _is_wrapped(root, roots):
            children = [done.get(child, child) for child in node.children]
            done[node] = node.with_children(children) if _open_children(node) else node
            continue
        params = inputs[root]
        for child in node.children:
            if roots[child] is not root and child not in params:
                params[child] = Var(f"p{len(params)}", inference.type(child)).with_origin(
                    root.origin.part(named=False)
                )
        done[node] = node.with_children([params.get(child, done[child]) for child in node.children])
        op_names[root].add(op_name(node))
        if node is root:
            attrs = _attributes(op_names.pop(root) - {""}, list(params.values()))
            body = done[root].with_origin(root.origin.part())
            function = Function(params.values(), body, inference.type(root), attrs=attrs)
            callee = function.with_origin(root.origin.part(named=False))
            # The call has the root's value, so it takes the root's name and identity.
            done[root] = Call(callee, [done[arg] for arg in params]).with_origin(root.origin)
    return done


def _is_wrapped(root: Expr, roots: dict[Expr, Expr]) -> bool:
    if isinstance(root, TupleGetItem):
        return roots[root.tuple_value] is root
    return is_fusable_call(root)


def _attributes(op_names: set[str], params: Sequence[Var]) -> dict[str, int]:
    takes_tensors = all(isinstance(param.type_annotation, TensorType) for param in params)
    only_reshapes = bool(op_names) and op_names <= set(_RESHAPES) and takes_tensors
    return {"Primitive": int(bool(op_names))} | ({"relay.reshape_only": 1} if only_reshapes else {})
