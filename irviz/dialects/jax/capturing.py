"""Traces a function, and names its inputs and outputs by their pytree paths."""

import inspect
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import jax
import numpy as np

from irviz import runtime, text
from irviz.analysis.diffing import diff
from irviz.dialects.jax.graph import GraphBuilder
from irviz.ir import Array, Expr, Function, IRModule, Span, Tuple
from irviz.ir.collector import collector_paused
from irviz.ir.errors import InputError, IRVizError
from irviz.ir.names import NameScope
from irviz.ir.traversal import has_bodies
from irviz.ir.wording import listed
from irviz.runtime.captures import Capture
from irviz.runtime.value import read_only
from irviz_kernels.unstable import cpu_device
from irviz_kernels.unstable.binding import restored, stored
from irviz_kernels.unstable.lines import on_inputs
from irviz_kernels.unstable.reading import JaxprReader, Setting, without_references


class JaxCapture(Capture):
    """One trace of `function`, which takes the `leaves` in one dict."""

    reads = ()

    def __init__(self, function: Callable[..., Any], leaves: Mapping[str, Any]) -> None:
        self._function, self._is_x64 = function, jax.enable_x64.value
        traced, result = jax.make_jaxpr(function, return_shape=True)(OrderedDict(leaves))
        self._types = dict(zip(leaves, traced.in_avals, strict=True))
        self.inputs = {
            name: read_only(stored(leaf, self._types[name].dtype))
            for name, leaf in leaves.items()
            if not isinstance(leaf, jax.ShapeDtypeStruct)
        }
        with collector_paused():
            builder = GraphBuilder(JaxprReader().read(without_references(traced), Setting()))
            main = builder.main(list(leaves), _output_names(result, leaves), Span(record=self))
        self._main, self.body, self.module = main, main.body, IRModule({"main": main})

    @cached_property
    def outputs(self) -> Sequence[Array]:  # type: ignore[override]
        """Tracing computes nothing, so they are those of the equations, when first needed."""
        return runtime.run(self._main)

    def again(self, inputs: Mapping[str, Array]) -> IRModule:
        given, leaves = {**self.inputs, **inputs}, {}
        with jax.enable_x64(self._is_x64), jax.default_device(cpu_device()):
            for name, type_ in self._types.items():
                if name not in given:
                    raise InputError(
                        f"missing input: {name!r}, of which only the type was captured"
                    )
                is_number = type_.weak_type and not given[name].ndim
                leaves[name] = (
                    given[name].item() if is_number else restored(given[name], type_.dtype)
                )
            return JaxCapture(self._function, leaves).module

    def explain(self, own: Sequence[Expr], other: Sequence[Expr]) -> tuple[Expr | None, str]:
        """Tensors pair by value only outside bodies, so those of two loops go by their text."""
        ours, theirs = ([node for node in side if has_bodies(node)] for side in (own, other))
        if len(ours) != 1 or len(theirs) != 1:
            return None, ""
        changes = diff(*(Tuple(_bodies(node)) for node in (*ours, *theirs)))
        nodes = text.number(changes.after).exprs
        edited = (nodes[id_] for id_ in (*changes.added, *(new for _, new in changes.changed)))
        lines = {str(n.span.source): None for n in edited if n.span and n.span.source}
        return None, f"the two bodies differ at {listed(lines)}" if lines else ""


def _bodies(call: Expr) -> list[Expr]:
    return [each for each in call.children if isinstance(each, Function)]


def captured(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> IRModule:
    """The module for `function(*args, **kwargs)`. Arrays and numbers are inputs, the rest fixed."""
    labels = [*_parameter_names(function, len(args)), *kwargs]
    found, structure = jax.tree.flatten_with_path([*args, *kwargs.values()])
    names, fixed, leaves = NameScope(), list[Any](), dict[str, Any]()
    positions = []
    for position, ((argument, *path), leaf) in enumerate(found):
        name = _joined(labels[argument.idx], path)
        fixed.append(None if (is_input := _is_input(name, leaf)) else leaf)
        if is_input:
            leaves[names.claim(name)] = leaf
            positions.append(position)
    count, keywords = len(args), list(kwargs)

    def arguments(inputs: Mapping[str, Any]) -> tuple[Any, Any]:
        given = dict(enumerate(fixed)) | dict(zip(positions, inputs.values(), strict=True))
        whole = jax.tree.unflatten(structure, given.values())
        return whole[:count], dict(zip(keywords, whole[count:], strict=True))

    return JaxCapture(on_inputs(function, arguments), leaves).module


def _is_input(name: str, leaf: Any) -> bool:
    if isinstance(leaf, jax.Array | jax.ShapeDtypeStruct | np.ndarray | np.generic):
        return True
    if hasattr(leaf, "dtype") and hasattr(leaf, "shape"):
        kind = f"{type(leaf).__module__}.{type(leaf).__name__}"
        raise InputError(
            f"the argument {name!r} is a {kind}, and capture takes a function on JAX's "
            "or NumPy's arrays, or a torch.nn.Module"
        )
    return type(leaf) in (int, float, complex)


def _parameter_names(function: Callable[..., Any], count: int) -> list[str]:
    try:
        declared = list(inspect.signature(function).parameters.values())
    except ValueError:
        declared = []
    names = [each.name for each in declared if each.kind <= each.POSITIONAL_OR_KEYWORD][:count]
    rest = next((each.name for each in declared if each.kind is each.VAR_POSITIONAL), "args")
    return names + [f"{rest}.{number}" for number in range(count - len(names))]


def _output_names(result: Any, inputs: Mapping[str, Any]) -> list[str]:
    """A dict's outputs go by their keys alone, unless an input has such a name."""
    paths = [path for path, _ in jax.tree.leaves_with_path(result)]
    if not paths:
        raise IRVizError("the function returns no array")
    names = [_joined("", path) for path in paths]
    if not (isinstance(result, Mapping) and inputs.keys().isdisjoint(names)):
        names = [_joined("output", path) for path in paths]
    return list(map(NameScope(inputs).claim, names))


def _joined(start: str, path: Sequence[Any]) -> str:
    rest = jax.tree_util.keystr(tuple(path), simple=True, separator=".")
    return ".".join(filter(None, (start, rest)))
