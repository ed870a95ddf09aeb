"""Passes on integer programs dense in scopes, against an interpreter written for this test."""

import operator
import random

import pytest

import irviz
from irviz import relay
from irviz.ir import Constant, Function, FuncType, If, Let, Op, Tuple, TupleGetItem, Var
from irviz.relay import transform
from tests.passes.test_properties import PASSES

INT = relay.scalar_type("int32")
ARITHMETIC = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "less": operator.lt,
}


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


def unbound_in(expr):
    """Unlike `free_vars`, this counts a variable that is also bound in another part."""
    bound = [expr.var] if isinstance(expr, Let) else getattr(expr, "params", ())
    used = {expr} if isinstance(expr, Var) else set().union(*map(unbound_in, expr.children))
    return used.difference(bound)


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
            param = self.random.choice([Var("p", INT), self.random.choice(scope)])
            return Function([param], part(param))

        def twice(callee):
            return callee(part()) + callee(part())

        v, f, g, i = Var("v", INT), Var("f"), Var("g", FuncType([INT], INT)), Var("i", INT)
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
        self.made.append((expr, unbound_in(expr)))
        return expr


X, Y, P, V = (Var(name, INT) for name in "xypv")
DOUBLE, SUM = Let(V, X + X, V), X + Y
FEED = {"x": 3, "y": 7}


def assert_passes_keep(body, expected, *more):
    mod = irviz.IRModule.from_expr(Function([X, Y], body))
    with irviz.transform.PassContext(opt_level=3):
        for step in (*PASSES, *more):
            assert value_of(step(mod)["main"], {})(*FEED.values()) == expected, step


@pytest.mark.parametrize("seed", range(40))
def test_passes_keep_every_variable_in_its_scope(seed):
    programs = Programs(seed)
    body = programs.integer([X, Y], 3)
    expected = value_of(Function([X, Y], body), {})(*FEED.values())
    assert_passes_keep(body, expected, transform.Sequential(programs.random.sample(PASSES, 4)))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(300))
def test_running_keeps_every_variable_in_its_scope(seed):
    main = Function([X, Y], Programs(seed).integer([X, Y], 4))
    assert irviz.run(main, FEED) == [value_of(main, {})(*FEED.values())]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        pytest.param(DOUBLE + Function([X], DOUBLE)(Y), 20, id="a let on both sides"),
        pytest.param(Let(V, Y, Function([Y], V)(X)), 7, id="a let outside"),
        pytest.param(SUM + Function([P], Function([Y], SUM)(P))(X), 16, id="two functions deep"),
        pytest.param(SUM + If(X < Y, Function([Y], SUM)(X), X), 16, id="in a branch"),
        pytest.param(Let(V, relay.const(2), Function([V], V + V)(X) + V), 8, id="a let's own"),
    ],
)
def test_a_parameter_hides_the_variable_that_it_reuses(body, expected):
    assert irviz.run(Function([X, Y], body), FEED) == [expected]
    assert_passes_keep(body, expected)


@pytest.mark.parametrize("body", [Let(X, Y + Y, X), Function([X], Let(X, Y, X))(Y)])
def test_a_let_of_its_own_functions_parameter_is_refused(body):
    mod = irviz.IRModule.from_expr(Function([X, Y], body))
    passes = transform.FoldConstant(), transform.ToANormalForm(), transform.ToGraphNormalForm()
    for step in (*passes, lambda mod: irviz.run(mod, FEED)):
        with pytest.raises(irviz.IRVizError, match=r"a let binds th\w+ parameter"):
            step(mod)


def test_a_let_in_text_may_have_a_parameters_name():
    main = relay.parse_expr("fn (%x: int32, %y: int32) { let %x = %y + %y; %x }")
    assert irviz.run(main, FEED) == [14]


@pytest.mark.parametrize(
    "name", ["DeadCodeElimination", "FoldConstant", "ToANormalForm", "ToGraphNormalForm"]
)
def test_a_variable_bound_by_two_lets_is_refused(name):
    v = Var("v")
    total = Let(v, relay.const(1), v) + Let(v, relay.const(2), v)
    with pytest.raises(irviz.IRVizError, match="two lets bind %v"):
        getattr(transform, name)()(total)
