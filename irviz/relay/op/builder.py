"""Makes TVM's builder for an op from the op's declaration."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from irviz.ir import Call, Op, get_op
from irviz.ir.operator import Param
from irviz.relay.op.arguments import (
    dtype_attr,
    full_padding,
    ints,
    is_dynamic,
    operand,
    plain,
    tuple_of,
)


def builder(
    op: Op, order: str = "", *, dynamic: Mapping[str, Any] | None = None, **defaults: Any
) -> Callable[..., Call]:
    """A function of the op's operands and then its attributes, which takes what TVM's takes.

    `order` names the parameters and `defaults` has their defaults, where TVM's differ. `dynamic`
    has the attributes of which an expression gives the `dyn.` op, and what they are set to there.
    """
    operands = {param.name: param for param in op.operands or ()}
    declared = operands | {param.name: param for param in op.attrs or ()}
    # A lone number stands for one on each spatial axis.
    spatial = declared.get("data_layout") or declared.get("layout")
    count = len(spatial.default) - 2 if spatial and "output_size" not in declared else 1
    readers = {name: _reader(param, count) for name, param in declared.items()}
    if "output_padding" in declared and count == 1:
        readers["padding"] = ints  # TVM spells out both sides for every op but conv1d_transpose.
    parameter = partial(inspect.Parameter, kind=inspect.Parameter.POSITIONAL_OR_KEYWORD)
    defaults = {name: param.default for name, param in declared.items()} | defaults
    signature = inspect.Signature(
        [parameter(n, default=defaults[n]) for n in order.split() or declared]
    )

    def build(*args: Any, **named: Any) -> Call:
        try:
            given = defaults | signature.bind(*args, **named).arguments
        except TypeError as error:
            raise TypeError(f"{build.__name__}{signature}: {error}") from None
        late = dynamic if dynamic and is_dynamic(*map(given.get, dynamic)) else {}
        read = {n: v if n in late and is_dynamic(v) else readers[n](v) for n, v in given.items()}
        inputs = [read.pop(name) for name in operands]
        if not late:
            return op(*inputs, **read)
        inputs += [operand(read[name], "float64" if "scale" in name else None) for name in late]
        return get_op(f"dyn.{op.name}")(*inputs, **{**read, **late})

    build.__name__ = build.__qualname__ = op.name.rpartition(".")[2]
    build.__doc__, vars(build)["__signature__"] = op.doc, signature
    return build


def _reader(param: Param, count: int) -> Callable[[Any], Any]:
    if param.name == "padding":
        return partial(full_padding, count=count)
    if param.name == "roi":
        return lambda roi: (0.0,) * 2 * count if roi is None else tuple(map(float, plain(roi)))
    if param.kind.startswith("tuple[int"):
        return partial(ints, count=count)
    if param.kind.startswith("tuple[tuple"):
        return lambda pairs: tuple(map(ints, pairs))
    if param.name.endswith("dtype"):
        return dtype_attr
    readers: dict[str, Callable[[Any], Any]] = {"bool": bool, "int": plain, "float": plain}
    return tuple_of if param.kind == "TupleType" else readers.get(param.kind, lambda value: value)
