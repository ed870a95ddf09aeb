"""Traces a function, and names its inputs and outputs by their pytree paths."""

import copy
import inspect
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import jax
import numpy as np

from irviz import runtime
from irviz.dialects.jax.graph import GraphBuilder
from irviz.ir import Array, Call, Constant, Function, IRModule, Span, post_order
from irviz.ir.collector import collector_paused
from irviz.ir.errors import InputError, IRVizError
from irviz.ir.names import NameScope
from irviz.ir.wording import listed
from irviz.runtime.captures import Capture
from irviz.runtime.value import read_only
from irviz_kernels.unstable import cpu_device
from irviz_kernels.unstable.binding import as_one_program, stored, stored_type
from irviz_kernels.unstable.lines import on_inputs
from irviz_kernels.unstable.reading import JaxprReader, Setting, without_references


class JaxCapture(Capture):
    """One trace of the function that `fresh` gives, which takes the `leaves` in one dict."""

    reads = ()

    def __init__(self, fresh: Callable[[], Callable[..., Any]], leaves: Mapping[str, Any]) -> None:
        self._fresh, self._is_x64 = fresh, jax.enable_x64.value
        traced, result = jax.make_jaxpr(fresh(), return_shape=True)(OrderedDict(leaves))
        self._traced = traced
        self._types = dict(zip(leaves, traced.in_avals, strict=True))
        self.inputs = {
            name: read_only(stored(leaf, self._types[name].dtype))
            for name, leaf in leaves.items()
            if isinstance(leaf, jax.Array | np.ndarray | np.generic | int | float | complex)
        }
        with collector_paused():
            builder = GraphBuilder(JaxprReader().read(without_references(traced), Setting()))
            self.main = builder.main(list(leaves), _output_names(result, leaves), Span(record=self))
        self.body = self.main.body

    @cached_property
    def outputs(self) -> Sequence[Array]:  # type: ignore[override]
        """Tracing computes nothing, so they are those of the equations, when first needed."""
        return runtime.run(self.main)

    def fused_outputs(self, inputs: Mapping[str, Array]) -> Sequence[Array] | None:
        with jax.enable_x64(self._is_x64), jax.default_device(cpu_device()):
            return as_one_program(self._traced, [inputs[name] for name in self._types])

    def again(self, inputs: Mapping[str, Array]) -> IRModule:
        """The function may have been edited since, so it is traced only for other shapes."""
        given, types = {**self.inputs, **inputs}, {}
        for name, old in self._types.items():
            if name not in given:
                raise InputError(f"missing input: {name!r}, of which only the type was captured")
            key_axes = len(stored_type((), old.dtype)[0])
            types[name] = old.update(shape=given[name].shape[: given[name].ndim - key_axes])
        new = copy.copy(self) if types == self._types else self._traced_for(types)
        vars(new).pop("outputs", None)
        new.inputs, new.main = given, new.main.replace(span=Span(record=new))
        return IRModule({"main": new.main})

    def _traced_for(self, types: Mapping[str, Any]) -> "JaxCapture":
        with jax.enable_x64(self._is_x64), jax.default_device(cpu_device()):
            if _contents(JaxCapture(self._fresh, self._types).main) != _contents(self.main):
                raise InputError(
                    "inputs of another shape need another trace, but the function, what it reads "
                    "or a setting of JAX has changed since its capture: capture it on those inputs"
                )
            new = JaxCapture(self._fresh, types)
        # JAX keeps the old trace of a jitted function, which hides an edit from that check.
        new.caveats = ["For other shapes, jitted functions were traced again, as they are now."]
        return new


def _contents(main: Function) -> list[object]:
    return [
        (node.op, repr(node.attrs)) if isinstance(node, Call) else node.array.tobytes()
        for node in post_order(main)
        if isinstance(node, Call | Constant)
    ]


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

    try:
        return IRModule({"main": JaxCapture(partial(on_inputs, function, arguments), leaves).main})
    except (TypeError, ValueError, IndexError) as error:
        if numbers := [repr(name) for name in leaves if type(leaves[name]) in (int, float)]:
            error.add_note(
                f"irviz traces numbers: to fix {listed(numbers)}, use functools.partial."
            )
        raise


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
