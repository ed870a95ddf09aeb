import contextvars
import threading

import pytest

import irviz
from irviz import relay

DEEP = 100_000


def chain(depth):
    expr = relay.var("x", shape=(2,))
    for _ in range(depth):
        expr = relay.negative(expr)
    return expr


class NegativeToAbs(relay.ExprMutator):
    def visit_call(self, call):
        args = [self.visit(arg) for arg in call.args]
        if call.op == relay.op.get("negative"):
            return relay.abs(*args)
        return relay.Call(call.op, args, call.attrs, call.type_args, call.span)


def test_a_recursive_mutator_takes_a_very_deep_chain():
    result = NegativeToAbs().visit(chain(DEEP))
    assert relay.analysis.list_op_freqs(irviz.IRModule.from_expr(result)) == {"abs": DEEP}


def test_a_deep_visitor_keeps_the_order_written_and_the_context():
    setting = contextvars.ContextVar("setting")
    setting.set("outer")
    events = []

    class Depths(relay.ExprVisitor):
        depth = 0

        def visit_call(self, call):
            self.depth += 1
            events.append(self.depth)
            super().visit_call(call)
            events.append(-self.depth)
            self.depth -= 1

        def visit_var(self, var):
            events.append(setting.get())

    Depths().visit(chain(3000))
    assert events == [*range(1, 3001), "outer", *range(-3000, 0)]


def test_an_error_deep_down_arrives_with_a_short_traceback_and_leaves_no_thread():
    class Refuses(relay.ExprVisitor):
        def visit_var(self, var):
            raise ValueError("no variables")

    before = set(threading.enumerate())
    with pytest.raises(ValueError, match="no variables") as caught:
        Refuses().visit(chain(5000))
    assert caught.traceback[-1].name == "visit_var"
    assert len(caught.traceback) < 2000
    for thread in set(threading.enumerate()) - before:
        thread.join(5)
        assert not thread.is_alive()


def test_a_shared_node_is_visited_once_and_an_idle_mutator_changes_nothing():
    expr = relay.var("x", shape=(2,))
    for _ in range(200):
        expr = expr + expr
    assert relay.ExprMutator().visit(expr) is expr


def test_a_mutator_gives_an_exact_diff():
    x = relay.var("x", shape=(2,))
    before = relay.Function([x], relay.exp(relay.negative(relay.abs(x))))
    difference = irviz.diff(before, NegativeToAbs().visit(before))
    assert (difference.changed, difference.added, difference.removed) == ([(1, 1)], [], [])


def test_a_mutator_may_swap_ops_and_variables():
    x, y, v = relay.var("x", shape=(2,)), relay.var("y", shape=(2,)), relay.var("v")

    class Swap(relay.ExprMutator):
        def visit_op(self, op):
            return relay.op.get("multiply") if op.name == "add" else op

        def visit_var(self, var):
            return y if var is x else var

    result = Swap().visit(relay.Function([x], relay.Let(v, x + x, v - x)))
    irviz.ir.assert_structural_equal(result, relay.Function([y], relay.Let(v, y * y, v - y)))


def test_a_forgotten_return_is_named():
    class Forgetful(relay.ExprMutator):
        def visit_var(self, var):
            pass

    with pytest.raises(irviz.IRVizError, match=r"Forgetful\.visit_var must return an expression"):
        Forgetful().visit(chain(1))


def test_a_functor_names_the_method_that_it_lacks():
    with pytest.raises(NotImplementedError, match="visit_call"):
        relay.ExprFunctor().visit(chain(1))


def test_post_order_visit_gives_ops_and_operands_before_their_users():
    x = relay.var("x")
    inner = relay.exp(x)
    outer = inner + inner
    seen = []
    relay.analysis.post_order_visit(outer, seen.append)
    assert seen == [relay.op.get("add"), relay.op.get("exp"), x, inner, outer]
