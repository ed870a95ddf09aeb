"""A hypothesis strategy for random programs that are well typed and run to finite values.

    @given(programs())
    def test_something(program):
        irviz.run(program.module, program.inputs)

Each has shared nodes, and may have constants, tuples, lets, ifs and closures. Values stay within a
few thousand, no branch hinges on rounding, and every constant prints exactly in six digits.
"""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

from irviz.ir import (
    Call,
    Constant,
    Function,
    If,
    IRModule,
    Let,
    TensorType,
    Tuple,
    TupleGetItem,
    Var,
    get_op,
)

SHAPE = (2, 3)
TENSOR = TensorType(SHAPE, "float32")
FLAG = TensorType((), "bool")
DATAFLOW = (
    "unary",
    "binary",
    "binary",
    "constant",
    "scalar",
    "reshape",
    "reduce",
    "tuple",
    "split",
)
CONTROL = ("let", "if", "closure", "let_closure")


@dataclass(frozen=True)
class Program:
    """An untyped module, and a value for each parameter of its `main`, by name."""

    module: IRModule
    inputs: dict


@st.composite
def programs(draw, *, max_steps=8, control_flow=True):
    """Programs of up to `max_steps` steps. Without `control_flow` they are plain dataflow."""
    tensors = [Var(name, TENSOR) for name in ("x", "y.1")[: draw(st.integers(1, 2))]]
    flags = [Var("flag", FLAG)] if control_flow else []
    builder = _Builder(draw, flags)
    body = builder.block(tensors, draw(st.integers(1, max_steps)), depth=2 if control_flow else 0)
    if draw(st.booleans()):
        body = Tuple([body, builder.pick(tensors)])
    inputs = {var.name_hint: builder.array(SHAPE) for var in tensors}
    inputs |= {var.name_hint: np.array(draw(st.booleans())) for var in flags}
    return Program(IRModule.from_expr(Function([*tensors, *flags], body)), inputs)


def _call(name, *args, **attrs):
    return get_op(name)(*args, **attrs)


class _Builder:
    """Every step takes the tensors in scope and gives one more, of the same type."""

    def __init__(self, draw, flags):
        self.draw = draw
        self.flags = flags

    def pick(self, choices):
        return choices[self.draw(st.integers(0, len(choices) - 1))]

    def array(self, shape):
        rng = np.random.default_rng(self.draw(st.integers(0, 255)))
        return (rng.integers(-8, 9, shape) / 4).astype("float32")

    def block(self, scope, steps, depth):
        scope = list(scope)
        for _ in range(steps):
            kind = self.pick(DATAFLOW + CONTROL if depth else DATAFLOW)
            scope.append(getattr(self, f"_{kind}")(scope, depth))
        return scope[-1]

    def _inner(self, scope, depth):
        return self.block(scope, self.draw(st.integers(0, 2)), depth - 1)

    def _unary(self, scope, depth):
        return _call(self.pick(("tanh", "negative", "abs", "nn.relu", "sigmoid")), scope[-1])

    def _binary(self, scope, depth):
        name = self.pick(("add", "subtract", "maximum", "multiply"))
        other = _call("tanh", self.pick(scope)) if name == "multiply" else self.pick(scope)
        return _call(name, *self.pick(((scope[-1], other), (other, scope[-1]))))

    def _constant(self, scope, depth):
        constant = Constant(self.array(self.pick((SHAPE, SHAPE[1:]))))
        return _call("add", scope[-1], self.pick((constant, _call("negative", constant))))

    def _scalar(self, scope, depth):
        scalar = Constant(np.float32(self.pick((1, 0, 0.5, -1.25))))
        return _call(self.pick(("multiply", "add")), scope[-1], scalar)

    def _reshape(self, scope, depth):
        turned = _call("transpose", scope[-1], axes=self.pick((None, (1, 0))))
        return _call("reshape", turned, newshape=self.pick((SHAPE, (-1, SHAPE[1]))))

    def _reduce(self, scope, depth):
        mean = _call("mean", self.pick(scope), axis=(self.pick((0, 1)),), keepdims=True)
        return _call("subtract", scope[-1], mean)

    def _tuple(self, scope, depth):
        return TupleGetItem(Tuple([scope[-1], self.pick(scope)]), self.pick((0, 1)))

    def _split(self, scope, depth):
        rows = _call("split", scope[-1], indices_or_sections=2)
        return _call("concatenate", Tuple([TupleGetItem(rows, 1), TupleGetItem(rows, 0)]))

    def _let(self, scope, depth):
        var = Var(self.pick(("v", "x")), self.pick((None, TENSOR)))
        return Let(var, scope[-1], self._inner([*scope, var], depth))

    def _if(self, scope, depth):
        condition = self.pick((*self.flags, Constant(np.array(True)), Constant(np.array(False))))
        return If(condition, self._inner(scope, depth), self._inner(scope[::-1], depth))

    def _function(self, scope, depth):
        param = Var("p", TENSOR)
        return Function([param], self._inner([*scope, param], depth))

    def _closure(self, scope, depth):
        function = self._function(scope, depth)
        once = Call(function, [scope[-1]])
        return self.pick((once, Call(function, [once])))

    def _let_closure(self, scope, depth):
        var = Var("f")
        return Let(var, self._function(scope, depth), Call(var, [scope[-1]]))
