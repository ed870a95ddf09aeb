"""Reads a jaxpr as steps. A call is opened in its place, and only control flow has bodies."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
from jax._src.state import discharge
from jax.extend.core import Literal

from irviz_kernels.unstable import Tensor
from irviz_kernels.unstable.binding import KEY_OPERANDS, PARTITIONABLE, PythonCall, is_key
from irviz_kernels.unstable.lines import CodeLine, line_in
from irviz_kernels.unstable.parameters import is_pure, name_of, plain_parameters

# The primitives that only run a jaxpr, and the parameters that may hold it.
_CALLS = {
    "call", "closed_call", "composite", "custom_jvp_call", "custom_vjp_call", "custom_vmap_call",
    "eval_jaxpr", "jit", "remat2", "remat_opt",
}  # fmt: skip
_CALLED = "call_jaxpr", "jaxpr", "call", "fwd_jaxpr"
# These give their operands back, with a name or a place.
_MARKS = {"device_put", "layout_constraint", "name", "reshard", "sharding_constraint", "stage"}


class Setting(NamedTuple):
    """Where an equation stands: in which `scopes`, and at which `line`.

    `derived_at` counts the scopes that are outside the outermost derivative, if it is in one.
    """

    scopes: tuple[str, ...] = ()
    derived_at: int | None = None
    is_transposed: bool = False
    line: CodeLine | None = None


@dataclass(eq=False)
class Subprogram:
    """A jaxpr. Its last `inputs` stand for the outer tensors `captured`."""

    inputs: Sequence[Tensor]
    steps: Sequence[Application]
    outputs: Sequence[Tensor]
    captured: Sequence[Tensor] = ()


@dataclass(eq=False, slots=True)
class Application:
    """The primitive `name` on `operands`. A loop carries the first `carried` of them."""

    name: str
    attrs: dict[str, Any]
    operands: Sequence[Tensor]
    results: Sequence[Tensor]
    setting: Setting
    bodies: Sequence[Subprogram] = ()
    carried: int = 0


class JaxprReader:
    """Reads one jaxpr, and those inside it."""

    def __init__(self) -> None:
        self._calls: Counter[tuple[Any, ...]] = Counter()
        self._untransposed: dict[tuple[Any, ...], list[str]] = defaultdict(list)

    def read(self, closed: Any, around: Setting, captured: Sequence[Tensor] = ()) -> Subprogram:
        """A closed jaxpr, whose first inputs are the `captured` tensors."""
        inputs, steps = list(map(_tensor, closed.jaxpr.invars)), list[Application]()
        outputs = self._open(closed, inputs, around, steps)
        count = len(captured)
        return Subprogram(inputs[count:] + inputs[:count], steps, outputs, captured)

    def _open(
        self, closed: Any, operands: Sequence[Tensor], around: Setting, steps: list[Application]
    ) -> list[Tensor]:
        jaxpr = getattr(closed, "jaxpr", closed)
        tensors = dict(zip(jaxpr.invars, operands, strict=True))
        constants = map(_tensor, jaxpr.constvars, getattr(closed, "consts", ()))
        tensors.update(zip(jaxpr.constvars, constants, strict=True))

        def read(variables: Iterable[Any]) -> list[Tensor]:
            return [_tensor(v, v.val) if type(v) is Literal else tensors[v] for v in variables]

        for equation in jaxpr.eqns:
            name, params, given = equation.primitive.name, equation.params, read(equation.invars)
            setting = self._setting(equation, around)
            if name in _MARKS:
                results = given
            elif name in _CALLS:
                called = next(params[key] for key in _CALLED if key in params)
                results = self._open(called, given, setting, steps)
            elif name == "custom_linear_solve":
                lengths = params["const_lengths"]
                own = given[lengths.matvec + lengths.vecmat :][: lengths.solve]
                results = self._open(
                    params["jaxprs"].solve, own + given[sum(lengths) :], setting, steps
                )
            else:
                results = list(map(_tensor, equation.outvars))
                step = Application(name_of(equation.primitive), {}, given, results, setting)
                self._fill(step, equation)
                steps.append(step)
            tensors.update(zip(equation.outvars, results, strict=True))
        return read(jaxpr.outvars)

    def _fill(self, step: Application, equation: Any) -> None:
        params, given, setting = equation.params, step.operands, step.setting
        if step.name == "scan":
            fixed, step.carried = _constants_and_carries(params, given)
            step.attrs = {name: params[name] for name in ("length", "reverse")}
            step.attrs["num_carry"] = step.carried
            step.operands = given[fixed:]
            step.bodies = [self.read(params["jaxpr"], setting, given[:fixed])]
        elif step.name == "while":
            first, last = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
            step.operands, step.carried = given[last:], len(step.results)
            step.bodies = [
                self.read(params["cond_jaxpr"], setting, given[:first]),
                self.read(params["body_jaxpr"], setting, given[first:last]),
            ]
        elif step.name == "cond":
            step.operands = given[:1]
            step.bodies = [self.read(each, setting, given[1:]) for each in params["branches"]]
        elif not is_pure(equation.primitive):
            step.attrs = {"call": PythonCall(equation)}
        else:
            step.attrs = plain_parameters(equation)
            if keys := tuple((n, t.dtype.name) for n, t in enumerate(given) if is_key(t.dtype)):
                step.attrs[KEY_OPERANDS] = keys
                with equation.ctx.manager:
                    if not jax.threefry_partitionable.value:
                        step.attrs[PARTITIONABLE] = False

    def _setting(self, equation: Any, around: Setting) -> Setting:
        scopes, derived_at, is_transposed, _ = around
        stack, entries = equation.source_info.traceback, equation.source_info.name_stack.stack
        line = stack and line_in(stack)
        for entry in entries:
            if type(entry).__name__ == "Scope":
                scopes += (entry.name,)
            elif entry.name in ("jvp", "transpose"):
                derived_at = len(scopes) if derived_at is None else derived_at
                is_transposed |= entry.name == "transpose"
        if line and line.package and not entries and derived_at is None:
            # What a package such as Optax computes with no scope of its own folds under its name.
            scopes += () if line.package in scopes else (line.package,)
        if equation.primitive.name == "jit":
            scopes += (self._label(scopes, equation.params["name"], line, is_transposed),)
        # A line inside a package gives way to the user's own, which called it.
        is_better = line and (line.is_users or not (around.line and around.line.is_users))
        return Setting(scopes, derived_at, is_transposed, line if is_better else around.line)

    def _label(self, scopes: tuple[str, ...], name: str, line: Any, is_transposed: bool) -> str:
        """Each call of a jitted function is a scope of its own, which its transpose has too."""
        waiting = self._untransposed[scopes, name, line]
        if is_transposed and waiting:
            return waiting.pop()
        number = self._calls[scopes, name]
        self._calls[scopes, name] += 1
        label = f"{name}_{number}" if number else name
        waiting += [] if is_transposed else [label]
        return label


def without_references(closed: Any) -> Any:
    """`closed` with a value for each state of the `jax.new_ref`s that it makes itself."""
    if not any(type(effect).__name__ == "InternalMutableArrayEffect" for effect in closed.effects):
        return closed
    # Its name until JAX 0.10.
    convert = getattr(discharge, "discharge_state2", discharge.discharge_state)
    return convert(closed, should_discharge=False)


def _constants_and_carries(params: Any, operands: Sequence[Tensor]) -> tuple[int, int]:
    """How many of each a scan has. Later releases of JAX keep them in a tree."""
    if "ft_in" not in params:
        return params["num_consts"], params["num_carry"]
    constants, carries, _ = params["ft_in"].update(operands).unpack()
    return len(list(constants)), len(list(carries))


def _tensor(variable: Any, constant: Any = None) -> Tensor:
    aval = variable.aval
    if type(aval).__name__ != "ShapedArray":
        return Tensor((), aval, constant)  # A token or a reference, which no array can hold.
    return Tensor(aval.shape, aval.dtype, constant)
