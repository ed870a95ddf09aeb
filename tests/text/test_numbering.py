import re

import numpy as np
import pytest
from hypothesis import given

import irviz
from irviz import text
from irviz.analysis.typing import typed_module
from irviz.ir import Call, Function, Op, Span, TupleGetItem, Var, post_order
from irviz.ir.errors import NotFoundError
from tests.support.programs import programs
from tests.support.reference import DATA

SOURCE = """
def @main(%x: float32, %c: bool) {
  %0 = add(%x, 2f);
  %1 = if (%c) { exp(%0) } else { %0 };
  %2 = abs(%x);
  unused %2;
  tanh(%1)
}
def @other(%y: float32) { negative(%y) }
"""


def test_printed_numbers_come_first_then_the_result_the_rest_parameters_and_constants():
    module = text.parse(SOURCE)
    numbering = text.number(module)
    assert numbering.printed == 3
    assert [text.locate(expr, module) for expr in numbering.exprs] == [
        "%0 = add(%x, 2f)",
        "%1 = if (%c) ...",
        "%2 = abs(%x)",
        "%3 = tanh(%1)",
        "%4 = exp(%0)",
        "%x: float32 (ID 5)",
        "%c: bool (ID 6)",
        "2f (ID 7)",
    ]
    assert text.number(module, function="other").exprs[0] is module["other"].body


@given(programs())
def test_every_expression_has_one_id_which_is_its_printed_number(program):
    function = program.module["main"]
    numbering = text.number(function)
    assert sorted(numbering.exprs, key=id) == sorted(post_order(function)[:-1], key=id)
    printed = re.findall(r"(?m)^ *%(\d+) = ([a-z_.]*)", str(function))
    assert sorted(int(id_) for id_, _ in printed) == list(range(numbering.printed))
    for id_, word in printed:
        if word not in ("", "if", "fn"):
            assert numbering.resolve(f"%{id_}").op.name == word


@given(programs())
def test_inferring_types_moves_no_id(program):
    before, after = text.number(program.module), text.number(typed_module(program.module))
    assert [expr.lineage for expr in before.exprs] == [expr.lineage for expr in after.exprs]


@pytest.fixture
def named():
    x, y = Var("x"), Var("0")
    split = Call(Op("split2"), [x], span=Span("splitter"))
    half = TupleGetItem(split, 0, Span("splitter", tensor="half"))
    first = Call(Op("f"), [half], span=Span("twin", tensor="x"))
    second = Call(Op("f"), [first, y], span=Span("twin", tensor="logits"))
    return text.number(Function([x, y], Call(Op("g"), [second], span=Span("0"))))


@pytest.mark.parametrize(
    ("key", "id_"),
    [(1, 1), (np.int64(2), 2), ("%3", 3), ("half", 1), ("x", 2), ("%x", 5), ("0", 6), ("%v0", 6),
     ("splitter", 0)],
)  # fmt: skip
def test_resolve_prefers_tensors_to_parameters_to_nodes(named, key, id_):
    assert named.resolve(key) is named.exprs[id_]


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (7, "from 0 to 6"),
        (-1, "from 0 to 6"),
        ("%70", "from 0 to 6"),
        ("logit", "did you mean 'logits'"),
        ("twin", r"ambiguous: use an ID \(%2, %3\)"),
        (1.0, "an ID or a name"),
        (True, "an ID or a name"),
    ],
)
def test_resolve_says_what_there_is(named, key, message):
    with pytest.raises(NotFoundError, match=message):
        named.resolve(key)


@pytest.mark.parametrize(
    ("name", "advice"), [("conv", "did you mean '/stem/Conv'"), ("zzz", "the outputs are 'scores'")]
)
def test_an_unknown_name_gets_advice(name, advice):
    with pytest.raises(NotFoundError, match=advice):
        text.number(irviz.load(DATA / "relay" / "networks" / "tiny.onnx")).resolve(name)
