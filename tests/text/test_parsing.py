import numpy as np
import pytest

from irviz import IRVizError, relay, text
from irviz.ir import Span, TensorType, TupleGetItem, structural_equal
from irviz.text import parsing
from tests.support.reference import cases

# By case: the line, the column, and words of the message.
SYNTAX_ERRORS = {
    1: (3, 3, "no op called 'nn.rellu': did you mean nn.relu"),
    2: (3, 11, "%y is not defined"),
    3: (3, 7, "%3 is not defined"),
    4: (3, 12, "%1 is used before it is made"),
    5: (3, 15, "expected ';'"),
    6: (4, 1, "expected ',' or ')'"),
    7: (4, 1, "expression for the result"),
    8: (3, 3, "no attribute 'axes'"),
    9: (3, 3, "it has none"),
    10: (3, 3, "needs the attribute 'dtype'"),
    11: (3, 3, "axis of nn.softmax must be a whole number"),
    12: (4, 1, "expected 'else'"),
    13: (3, 38, "%v is not defined here"),
    14: (3, 11, "meta[relay.Constant][0] is neither in"),
    15: (3, 3, "@missing is not defined"),
    16: (3, 7, "found '$'"),
    17: (3, 10, "expected '}'"),
    18: (2, 28, "a dtype"),
    19: (2, 27, "'real' is not a dtype"),
    20: (2, 5, "with its @"),
}


@pytest.mark.parametrize("case", [c for c in cases("errors") if c.values[0]["stage"] == "syntax"])
def test_recorded_syntax_errors_give_line_column_and_the_line(case):
    line, column, words = SYNTAX_ERRORS[int(case["id"].rpartition("/")[2])]
    with pytest.raises(text.ParseError) as caught:
        relay.parse(case["source"])
    heading, excerpt, marker = str(caught.value).split("\n")
    assert heading.startswith(f"line {line}, column {column}: ")
    assert words in heading
    assert excerpt[2:] == case["source"].split("\n")[line - 1]
    assert marker.index("^") == column + 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("type List[A] { Nil }", "algebraic data types are out of scope"),
        ("def @f(%x: List[int32]) { %x }", "algebraic data types"),
        ("def @f[A](%x: A) { %x }", "out of scope"),
        ("fn (%x) { match (%x) { _ => 1 } }", "algebraic data types are out of scope"),
        ("let %r = ref(1); ref_read(%r)", "references are out of scope"),
        ("fn (%f) { grad(%f) }", "gradients are out of scope"),
        ("qnn.quantize(1f, 1f, 0)", r"qnn.* ops are out of scope"),
        ("def @f() { 1 } def @f() { 2 }", "@f is defined twice"),
        ("fn (%x, %x) { %x }", "two parameters called %x"),
        ("sum(1f, axis=[0], axis=[1])", "axis is given twice"),
        ("sum(1f, axis=[meta[tir.Var][0]])", "axis of sum holds no value"),
        ("nn.pad(1, 0, pad_width=[1, 1])", "must be a list, each item a list, each item a whole"),
        ("4294967296", "does not fit in int32"),
        ("1.5i64", "not a whole number"),
        ("1f7", "not a number"),
        ("exp(1f) /* never closed", "comment is not closed"),
        ('cast(1f, dtype="int8)', "string is not closed"),
        ('#[version = "9"] 1', "neither 0.0.5 nor 0.0.4"),
        ("fn (%x: Tensor[(n // 0), int8]) { %x }", "divided by zero"),
        ("%1 = abs(%0); if (True) { %0 = exp(%1); %0 } else { %1 }", "depends on itself"),
        ("1\n#[metadata]\n{", "line 3, column 2: the metadata is cut short"),
        ("1\n#[metadata]\n[]", "the metadata is damaged"),
        ("", "expected an expression"),
        ("fn (%x: " + "(" * 100, "at most 64 deep"),
        ("fn (%x: Tensor[" + "(" * 100, "at most 64 deep"),
        ("sum(1, axis=" + "[" * 100, "at most 64 deep"),
        ("9" * 5000, "not a number"),
    ],
    ids=lambda value: value[:30],
)
def test_other_faults_are_named(source, message):
    with pytest.raises(text.ParseError, match=message):
        text.parse(source)


def test_text_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(parsing, "MAX_PROGRAM_SIZE", 10)
    with pytest.raises(IRVizError, match="the limit of 10 characters"):
        text.parse("add(1, 2)   ")


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("1 + 2 * 3 - -4 < 5", "less(subtract(add(1, multiply(2, 3)), -4), 5)"),
        ("fn (%a, %b) { -%a/%b }", "fn (%a, %b) { divide(negative(%a), %b) }"),
        ("fn (%a:int32,%b:Tensor[(2,),bool],){%a;}", "fn (%a: int32, %b: Tensor[(2), bool]) {%a}"),
        ("/* one */ (1.5, // two\n 2e3, 1i32)", "(1.5f, 2000f, 1)"),
        ("((1, 2), 3).0.1", "%0 = ((1, 2), 3); %1 = %0.0; %1.1"),
        ("let %x = 1; let %x = abs(%x); %x", "let %a = 1; let %b = abs(%a); %b"),
        ("%0 = exp(1f); 2", "2"),
        ("nn.dense(1f, 2f)", "nn.dense(1f, 2f, units=None)"),
        (
            "if (True) { 1 } else if (False) { 2 } else { 3 }",
            "if (True) { 1 } else { if (False) { 2 } else { 3 } }",
        ),
        (
            "fn (%x {virtual_device=VirtualDevice(device_type=1)}: bool, "
            "virtual_device=VirtualDevice(target=Target(keys={'cpu'})), "
            "executor=meta[Executor][0]) { %x }",
            "fn (%x: bool) { %x }",
        ),
        ("\ufeffv0.0.4\r\nfn (%x) {\r\n\t%x\r\n}\r\n", "fn (%x) { %x }"),
    ],
)
def test_other_spellings_mean_the_same(written, plain):
    assert structural_equal(text.parse_expr(written), text.parse_expr(plain))


def test_a_dotted_name_wins_over_a_field():
    function = text.parse_expr("fn (%t, %t.1) { (%t.1, %t.0, %t.1.2) }")
    whole, dotted = function.params
    name, field, both = function.body.fields
    assert name is dotted
    assert (type(field), field.tuple_value, field.index) == (TupleGetItem, whole, 0)
    assert (both.tuple_value, both.index) == (dotted, 2)


def test_infinities_and_nan():
    values = [field.array for field in text.parse_expr("(inff, -inff64, nanf16)").fields]
    np.testing.assert_array_equal(values, [np.inf, -np.inf, np.nan])
    assert [value.dtype.name for value in values] == ["float32", "float64", "float16"]


def test_span_comments_become_sources():
    call = text.parse_expr("exp(1f) /* ty=float32 span=/a b/Exp:1:3:14 */")
    assert call.span == Span("/a b/Exp:1", 3, 14)


def test_the_meta_table_takes_constants_and_arrays():
    table = {"relay.Constant": [relay.const([1, 2]), np.array([3.0])]}
    source = "(meta[relay.Constant][1], meta[relay.Constant][0], meta[relay.Constant][1])"
    first, second, third = text.parse_expr(source, init_meta_table=table).fields
    assert (first.array.tolist(), second.array.tolist()) == ([3.0], [1, 2])
    assert first is third


def test_text_may_call_the_functions_of_an_earlier_module():
    earlier = text.parse("def @one() { 1 }")
    assert str(text.parse("@one()", init_module=earlier)) == (
        "def @main() {\n  @one()\n}\n\ndef @one() {\n  1\n}\n"
    )
    assert "main" not in earlier


def test_a_call_whose_numbers_were_in_the_missing_metadata_keeps_its_type():
    source = "split(1f, indices_or_sections=[meta[runtime.BoxInt][0]]) /* ty=int8 */"
    call = text.parse(source, lenient=True)["main"].body
    assert not call.op.is_known
    assert call.span.declared == TensorType((), "int8")
