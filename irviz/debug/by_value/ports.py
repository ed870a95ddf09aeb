"""Which inputs and outputs of the two sides stand for each other: by name, or else by position."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from itertools import pairwise, permutations

import numpy as np

from irviz.debug.agreement import Link
from irviz.debug.by_value.matches import ValueMatches
from irviz.debug.measures import is_inexact, same_shapes
from irviz.debug.nodes import tensor_name
from irviz.ir import Array, Expr, IRModule, TensorType, Type
from irviz.ir.dims import may_equal
from irviz.ir.dtypes import is_float, numpy_dtype
from irviz.ir.errors import InputError
from irviz.ir.wording import listed
from irviz.runtime.captures import capture_of, example_inputs
from irviz.runtime.inputs import input_names, parameter_types
from irviz.runtime.value import Value, is_tensor, type_of

_MOST_AXES = 5


def input_types(module: IRModule) -> dict[str, Type]:
    """The type of each input, by name."""
    types = parameter_types(module, "main")
    return dict(zip(input_names(types), types.values(), strict=True))


def numbers_taken(capture: IRModule, other: IRModule) -> dict[str, Array]:
    """The inputs of an export that stand for plain numbers among the model's arguments."""
    record, own, found = capture_of(capture["main"]), input_types(capture), {}
    spare = dict(record.numbers if record and not capture_of(other["main"]) else {})
    has_scalars = any(_is_scalar(type_) for type_ in own.values())
    for name, type_ in input_types(other).items():
        kin = [each for each in spare if _is_kin(type_of(spare[each]), type_)]
        if name not in own and _is_scalar(type_) and (name in kin or (kin and not has_scalars)):
            found[name] = spare.pop(name if name in kin else kin[0])
    return found


def paired_inputs(capture: IRModule, other: IRModule, fixed: Container[str]) -> dict[str, str]:
    """For inputs of `other` that are not `fixed`, the capture's: by name, example or position.

    An export may leave out some that it never uses. A capture keeps its example of one that has no
    counterpart, as of the weights that a JAX function takes and a PyTorch model holds.
    """
    own = input_types(capture)
    wanted = {name: type_ for name, type_ in input_types(other).items() if name not in fixed}
    known, examples = example_inputs(capture["main"]), example_inputs(other["main"])
    pairs = {name: name for name in wanted if name in own}
    spare = [name for name in own if name not in pairs]
    for name in [name for name in examples if name not in pairs]:
        for each in spare if known else ():
            if axes_to(known[each], examples[name]) is not None:
                pairs[name] = spare.pop(spare.index(each))
                break
    for name in [name for name in wanted if name not in pairs]:
        kin = [each for each in spare if _is_kin(own[each], wanted[name])]
        fitting = [each for each in kin if _fits(own[each], wanted[name])]
        if len(spare) == len(wanted) - len(pairs):
            choices = kin
        elif name in examples:
            choices = fitting if len(fitting) == 1 else []
        else:
            # An argument of its own comes before a leaf in a tree, which may well be a weight.
            choices = sorted(fitting, key=lambda each: "." in each) or kin
        if choices:
            pairs[name] = spare.pop(spare.index(choices[0]))
        elif name not in examples:
            raise InputError(
                f"the other model takes {name!r} of type {wanted[name]}, which is none of the "
                f"capture's inputs, {listed(map(repr, own))}: capture the model with that too"
            )
    return pairs


def axes_to(one: Array, other: Array) -> tuple[int, ...] | None:
    """The first order of its axes in which `one` is `other` but for a cast, if there is one."""
    if one.size != other.size or is_inexact(one) != is_inexact(other):
        return None
    narrow = min(one.dtype, other.dtype, key=lambda dtype: dtype.itemsize)
    for axes in permutations(range(one.ndim)) if one.ndim <= _MOST_AXES else [range(one.ndim)]:
        if (moved := one.transpose(tuple(axes))).shape == other.shape:
            with np.errstate(all="ignore"):
                if moved.astype(narrow).tobytes() == other.astype(narrow).tobytes():
                    return tuple(axes)
    return None


def as_taken(name: str, value: Array, type_: Type) -> Array:
    """`value` in the dtype that an input takes. Only floats may lose digits."""
    if not isinstance(type_, TensorType):
        raise InputError(f"the input {name!r} is {type_}, and a capture has only tensors")
    with np.errstate(all="ignore"):
        cast = value.astype(numpy_dtype(type_.dtype), copy=False)
    if not (is_inexact(value) and is_inexact(cast)) and not np.array_equal(cast, value):
        raise InputError(f"the input {name!r} is {type_.dtype}, which cannot hold its value")
    return cast


def misfit(module: IRModule, inputs: Mapping[str, Value]) -> str:
    """Why a runtime would refuse `inputs` for their shapes, or ""."""
    for name, type_ in input_types(module).items():
        if not _fits(given := type_of(inputs[name]), type_):
            return (
                f"the input {name!r} takes only {type_}, not {given}: "
                "the export has baked in a size"
            )
    return ""


@dataclass
class OutputPairs:
    """`pairs` has (theirs, ours). `breaks` would break a caller, each with our node."""

    pairs: list[tuple[Expr, Expr]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    breaks: list[tuple[Expr, str]] = field(default_factory=list)


def paired_outputs(matches: ValueMatches) -> OutputPairs:
    """By name, by value, by shape, and last by order. An export may leave out the model's."""
    theirs, ours, found = matches.theirs, matches.ours, OutputPairs()
    left, right = list(theirs.outputs), list(ours.outputs)
    is_same_count = len(left) == len(right)

    def by_name(a: Expr, b: Expr) -> bool:
        # An exporter numbers the outputs that it has, so `output` may be any of the model's.
        is_named = bool(tensor_name(a)) and not tensor_name(a).startswith("output")
        return is_named and tensor_name(a) == tensor_name(b)

    def by_shape(a: Expr, b: Expr) -> bool:
        return same_shapes(theirs.values[a], ours.values[b])

    def by_position(a: Expr, b: Expr) -> bool:
        is_beside = is_same_count and theirs.outputs.index(a) == ours.outputs.index(b)
        return is_beside and by_shape(a, b)

    def by_value(a: Expr, b: Expr) -> bool:
        return by_shape(a, b) and matches.is_near(
            b, Link(a), matches.judged(Link(a), ours.values[b])
        )

    for fits in (by_name, by_position, by_value, by_shape, lambda a, b: True):
        for b in list(right):
            if (a := next((a for a in left if fits(a, b)), None)) is not None:
                found.pairs.append((a, b))
                left.remove(a)
                right.remove(b)
    found.pairs.sort(key=lambda pair: ours.outputs.index(pair[1]))
    for run, other, extra in ((theirs, ours, left), (ours, theirs, right)):
        names = listed(repr(tensor_name(node)) for node in extra)
        if extra and run.capture and not other.capture:
            found.notes.append(f"The export leaves out {names}, which the model returns.")
        elif extra:
            node = extra[0] if run is ours else ours.outputs[0]
            found.breaks.append((node, f"the other side has no output for {names}"))
    unnamed = [(a, b) for a, b in found.pairs if not by_name(a, b)]
    for a, b in unnamed if theirs.capture and ours.capture else ():
        if not any(tensor_name(each).startswith("output") for each in (a, b)):
            found.notes.append(f"The output {tensor_name(a)!r} is now {tensor_name(b)!r}.")
    for (earlier, _), (a, b) in pairwise(unnamed):
        if theirs.outputs.index(a) < theirs.outputs.index(earlier):
            moved = f"{tensor_name(a)!r} and {tensor_name(earlier)!r} come in the other order"
            # Whoever calls an export goes by its own names.
            if theirs.capture and ours.capture:
                found.breaks.append((b, moved))
            else:
                found.notes.append(f"On the second side, {moved}.")
    for a, b in found.pairs:
        values = theirs.values[a], ours.values[b]
        if all(map(is_tensor, values)) and is_inexact(values[0]) != is_inexact(values[1]):
            found.breaks.append((b, f"it is {type_of(values[1])}, against {type_of(values[0])}"))
    return found


def _is_scalar(type_: Type) -> bool:
    return isinstance(type_, TensorType) and type_.has_rank and not type_.rank


def _is_kin(given: Type, wanted: Type) -> bool:
    if not (isinstance(given, TensorType) and isinstance(wanted, TensorType)):
        return False
    is_same_rank = not wanted.has_rank or given.rank == wanted.rank
    return is_same_rank and is_float(given.dtype) == is_float(wanted.dtype)


def _fits(given: Type, wanted: Type) -> bool:
    if not (isinstance(given, TensorType) and isinstance(wanted, TensorType) and wanted.has_rank):
        return True
    return given.rank == wanted.rank and all(map(may_equal, given.shape, wanted.shape))
