import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest

import irviz
from irviz import IRModule, IRVizError, relay
from irviz.ir import (
    Call,
    Constant,
    Function,
    Let,
    Span,
    TensorType,
    Var,
    get_op,
    post_order,
    structural_equal,
    structural_hash,
)
from irviz.ir.rewriting import substitute, transform

exp, negative = get_op("exp"), get_op("negative")


def tensor(name="x"):
    return Var(name, TensorType((2,)))


def test_bound_variables_may_differ_in_name_but_not_in_position():
    x, y, a, b = map(tensor, "xyab")
    assert structural_equal(Function([x, y], x - y), Function([a, b], a - b))
    assert structural_hash(Function([x, y], x - y)) == structural_hash(Function([a, b], a - b))
    assert not structural_equal(Function([x, y], x - y), Function([a, b], b - a))
    assert structural_equal(Let(y, exp(x), y), Let(b, exp(x), b))


def test_free_variables_are_paired_only_on_request():
    x, y = tensor(), tensor()
    assert not structural_equal(exp(x), exp(y))
    assert structural_equal(exp(x), exp(y), map_free_vars=True)


def test_sharing_is_part_of_the_structure():
    x = tensor()
    shared = exp(x)
    assert not structural_equal(shared + shared, exp(x) + exp(x))
    assert not structural_equal(exp(x) + exp(x), shared + shared)


def test_constants_compare_by_their_bits():
    assert structural_equal(Constant(np.float32("nan")), Constant(np.float32("nan")))
    assert not structural_equal(Constant(np.float32(0.0)), Constant(np.float32(-0.0)))
    assert not structural_equal(Constant(np.int32(0)), Constant(np.float32(0)))


def test_a_constant_is_not_changed_through_its_array():
    array = np.zeros(2)
    constant = Constant(array)
    array[0] = 1
    assert constant.array.tolist() == [0, 0]
    assert not constant.array.flags.writeable


def test_a_rewrite_passes_on_lineage_and_source_without_keeping_the_old_graph():
    x = tensor()
    old = Call(exp, [x], span=Span("node", tensor="out"))
    lineage, alive = old.lineage, weakref.ref(old)
    root = transform(old + old, lambda _, new: negative(exp(x)) if new is alive() else new)
    del old
    gc.collect()
    new, also = root.args
    assert alive() is None
    assert new is also
    assert (new.lineage, new.span.tensor) == (lineage, "out")
    assert (new.args[0].made_for, new.args[0].span) == (lineage, Span("node"))


@pytest.mark.parametrize("field", ["span", "lineage", "made_for"])
def test_provenance_cannot_be_written_into_a_node(field):
    with pytest.raises(AttributeError):
        setattr(exp(tensor()), field, None)


def test_a_source_line_survives_a_rewrite_and_a_save_without_its_folders(tmp_path):
    x = tensor()
    old = Call(exp, [x], span=Span("act", line=88, file=str(tmp_path / "net.py")))
    new = transform(old, lambda was, now: negative(exp(x)) if was is old else now)
    assert {(n.span.file, n.span.line) for n in (new, new.args[0])} == {(old.span.file, 88)}
    irviz.save(new, tmp_path / "m.relay")
    assert irviz.load(tmp_path / "m.relay")["main"].body.span == Span("act", 88, file="net.py")


def test_a_node_that_a_mutator_keeps_is_the_one_in_its_result():
    kept = []

    class Collect(irviz.relay.ExprMutator):
        def visit_call(self, call):
            kept.append(Call(call.op, map(self.visit, call.args)))
            return kept[-1]

    old = negative(exp(tensor()))
    new = Collect().visit(old)
    assert kept == [new.args[0], new]
    assert [node.lineage for node in kept] == [old.args[0].lineage, old.lineage]


def test_an_operand_that_replaces_its_user_stays_itself():
    inner = exp(tensor())
    lineage = inner.lineage
    outer = negative(inner)
    assert transform(outer, lambda old, new: inner if old is outer else new) is inner
    assert inner.lineage == lineage


def test_a_substituted_parameter_leaves_the_function():
    x, y = tensor(), tensor()
    bound = substitute(Function([x, y], x + y), {y: Constant(np.ones(2, "float32"))})
    assert bound.params == (x,)


def test_a_deep_chain_needs_no_recursion():
    def chain():
        expr = x = tensor()
        for _ in range(20_000):
            expr = exp(expr)
        return Function([x], expr)

    left, right = chain(), chain()
    assert len(post_order(left)) == 20_002
    assert structural_equal(left, right)
    assert structural_hash(left) == structural_hash(right)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: tensor() + 1, "operand of add must be an expression, not int: .*relay.const"),
        (lambda: exp(tensor(), axis=1), "exp has no attribute 'axis'"),
        (lambda: IRModule.from_expr(tensor())["other"], "no function @other: it has @main"),
        (lambda: exp(tensor()).checked_type, "run InferType"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(IRVizError, match=message):
        mistake()


def test_importing_irviz_loads_nothing_heavy():
    script = "import irviz, sys; from irviz import relay; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"jax", "onnx", "ipywidgets", "anywidget"} & set(loaded)


def test_an_epsilon_equals_its_float32_rounding_and_a_large_bound_does_not():
    x = relay.var("x")
    by_hand, rounded, other = (
        relay.nn.l2_normalize(x, eps) for eps in (1e-5, np.float32(1e-5).item(), 1.1e-5)
    )
    assert structural_equal(by_hand, rounded)
    assert structural_hash(by_hand) == structural_hash(rounded)
    assert not structural_equal(by_hand, other)
    assert not structural_equal(relay.clip(x, 0, 2**24), relay.clip(x, 0, 2**24 + 1))
