"""Passes on integer programs dense in scopes, against an interpreter written for this test."""

import operator
import random

import pytest

import irviz
from irviz import relay
from irviz.ir import Constant, Function, FuncType, If, Let, Op, Tuple, TupleGetItem, Var, free_vars
from irviz.relay import transform
from tests.passes.test_properties import PASSES

INT = relay.scalar_type("int32")
ARITHMETIC = {"add": operator.add, "subtract": operator.sub, "less": operator.lt}


def value_of(expr, cells):
    match expr:
        case Var():
            return cells[expr][0]
        case Constant():
            return expr.array.item()
        case If():
            taken = expr.true_branch if value_of(expr.cond, cells) else expr.false_branch
            return value_of(taken, cells)
        case Let():
            cells = cells | {expr.var: []}
            cells[expr.var].append(value_of(expr.value, cells))
            return value_of(expr.body, cells)
        case Function():
            return lambda *args: value_of(
                expr.body, cells | {p: [arg] for p, arg in zip(expr.params, args, strict=True)}
            )
    parts = [value_of(child, cells) for child in expr.children]
    match expr:
        case Tuple():
            return parts
        case TupleGetItem():
            return parts[0][expr.index]
    callee = ARITHMETIC[expr.op.name] if isinstance(expr.op, Op) else parts.pop(0)
    return callee(*parts)


class Programs:
    """Reuses any expression wherever its variables are in scope, and parameters too."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.made = []

    def integer(self, scope, depth):
        if depth == 0 or self.random.random() < 0.15:
            fitting = [expr for expr, needs in self.made if needs <= set(scope)]
            return self.random.choice([*fitting, *scope, relay.const(self.random.randrange(4))])

        def part(*more):
            return self.integer([*scope, *more], depth - 1)

        def function():
            param = self.random.choice([Var("p", INT), scope[0]])
            return Function([param], part(param))

        def twice(callee):
            return callee(part()) + callee(part())

        v, f, g, i = Var("v"), Var("f"), Var("g", FuncType([INT], INT)), Var("i", INT)
        one = relay.const(1)
        expr = self.random.choice(
            [
                lambda: part() - part(),
                lambda: If(part() < part(), part(), part()),
                lambda: Let(v, part(), part(v)),
                lambda: TupleGetItem(Tuple([part(), part()]), 1),
                lambda: function()(part()),
                lambda: twice(function()),
                lambda: Let(f, function(), twice(f)),
                lambda: Function([g], twice(g))(function()),
                lambda: Let(f, Function([i], If(i < one, f(i + one), part(i)), INT), f(one - one)),
            ]
        )()
        self.made.append((expr, set(free_vars(expr))))
        return expr


@pytest.mark.parametrize("seed", range(40))
def test_passes_keep_every_variable_in_its_scope(seed):
    programs, x, y = Programs(seed), Var("x", INT), Var("y", INT)
    mod = irviz.IRModule.from_expr(Function([x, y], programs.integer([x, y], 3)))
    expected = value_of(mod["main"], {})(3, 7)
    with irviz.transform.PassContext(opt_level=3):
        for step in (*PASSES, transform.Sequential(programs.random.sample(PASSES, 4))):
            assert value_of(step(mod)["main"], {})(3, 7) == expected, step


@pytest.mark.parametrize(
    "name", ["DeadCodeElimination", "FoldConstant", "ToANormalForm", "ToGraphNormalForm"]
)
def test_a_variable_bound_by_two_lets_is_refused(name):
    v = Var("v")
    total = Let(v, relay.const(1), v) + Let(v, relay.const(2), v)
    with pytest.raises(irviz.IRVizError, match="two lets bind %v"):
        getattr(transform, name)()(total)
