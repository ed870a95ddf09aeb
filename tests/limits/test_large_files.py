"""Files past the limits of size and nesting, and small ones that multiply as they are read."""

import numpy as np
import pytest
from onnx import AttributeProto, numpy_helper

from tests.support.onnx_models import parse_model

HEADER = '<domain: "l", opset_import: ["" : 18, "l" : 1]>'


def chain(step, count):
    lines = "".join(f"%{n + 1} = {step.replace('$', f'%{n}')};\n" for n in range(count))
    return f"def @main(%x: Tensor[(2), float32]) {{ %0 = abs(%x);\n{lines} %{count} }}"


def doubling_functions(depth, weight):
    text = "g (float x) => (y) { y = l.F0(x) }"
    for n in range(depth):
        text += f"{HEADER} F{n} (a) => (c) {{ b = l.F{n + 1}(a) c = l.F{n + 1}(b) }}"
    text += f"{HEADER} F{depth} (a) => (c) {{ c = Constant <value = float {{1}}> () }}"
    model = parse_model(text, imports=', "l" : 1')
    model.functions[-1].node[0].attribute[0].t.CopyFrom(numpy_helper.from_array(weight))
    return model


def multiplying_attribute():
    """Each function hands on a subgraph that holds a hundred copies of the one that it got."""
    text = "g (float x) => (y) { y = l.F0 <inner = b () => () {}> (x) }"
    for n in range(8):
        text += (
            f"{HEADER} F{n} <inner> (a) => (c) {{ c = l.F{n + 1} <inner = b () => () {{}}> (a) }}"
        )
    model = parse_model(text, imports=', "l" : 1')
    for function in model.functions:
        node = function.node[0].attribute[0].g.node.add(op_type="Holder")
        for n in range(100):
            node.attribute.add(name=f"g{n}", ref_attr_name="inner", type=AttributeProto.GRAPH)
    return model


def nested_loops(depth):
    nodes = f"r{depth} = Concat <axis = 0> (v{depth}, v{depth})"
    for n in reversed(range(depth)):
        body = f"b (int64 i{n}, bool c{n}, v{n + 1}) => (c{n}, r{n + 1}) {{ {nodes} }}"
        nodes = f'r{n} = Loop(k, "", x) <body = {body}>'
    return parse_model(f"g (float[2] x, int64 k) => (r0) {{ {nodes} }}")


@pytest.mark.parametrize(
    ("name", "start", "size", "words"),
    [
        ("m.onnx", b"", 2**31, "over 2 GiB"),
        ("m.onnx", b"", 2**30, "out of memory"),
        ("m.relay", b"", 2**32 + 1, "past the limit of 4 GiB"),
        ("m.relay", b"", 2**31, "past the limit of 134,217,728 characters"),
        ("m.relay", b"", 2**26, "out of memory"),
        ("m.relay", b"abs(1)\n#[metadata]\n", 2**31, "out of memory"),
    ],
)
def test_a_large_file_is_refused_unread(name, start, size, words, refusal, tmp_path):
    with (tmp_path / name).open("wb") as file:
        file.write(start)
        file.truncate(size)
    assert words in refusal("load", tmp_path / name)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (f"fn (%x: {'(' * 10**5}) {{ %x }}", "nest at most 64 deep"),
        (f"fn (%x: Tensor[{'(' * 10**5}]) {{ %x }}", "nest at most 64 deep"),
        (f"reshape(1, newshape={'[' * 10**5})", "nest at most 64 deep"),
        pytest.param("(" * 10**6, "nest at most 400,000 deep", marks=pytest.mark.slow),
        (doubling_functions(25, np.ones(1)), "expand to over 2,000,000 nodes"),
        (doubling_functions(15, np.ones(10**6)), "out of memory"),
        (multiplying_attribute(), "out of memory"),
    ],
    ids=["type", "dimension", "attribute", "expression", "functions", "weights", "subgraphs"],
)
def test_what_nests_or_multiplies_too_far_does_not_open(source, words, refusal):
    assert words in refusal("load", source)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (chain("($, $)", 30), "65,536 nested parts"),
        (chain("($,)", 1500), "nests more than 64 deep"),
        ("fn () {" * 1500 + "1" + "}" * 1500, "nests more than 64 deep"),
        (chain("reshape(expand_dims($, axis=1) * $, newshape=[-1])", 40), "2**128"),
        ("fn (%x: int8) { expand_dims(%x, axis=0, num_newaxis=1000000000) }", "64"),
        (
            f"fn (%x: Tensor[({10**9}), int8]) {{ split(%x, indices_or_sections={10**9}) }}",
            "100,000",
        ),
    ],
    ids=["wide tuple", "deep tuple", "deep function", "dimension", "rank", "parts"],
)
def test_a_type_that_grows_too_far_is_an_error_and_still_shows(source, words, refusal):
    assert words in refusal("type", source)
    assert refusal("save as onnx", source)
    assert refusal("show", source) == refusal("fold", source) == ""


def test_nested_loops_are_typed(refusal):
    assert refusal("type", nested_loops(25)) == ""


def test_a_name_of_many_scopes_shows(refusal):
    model = parse_model("g (float x) => (float y) { y = Neg(x) }")
    model.graph.node[0].name = "/a" * 50_000
    assert refusal("show", model) == ""


def test_calls_that_double_are_not_inlined(refusal):
    source = "".join(f"def @f{n}(%x: int8) {{ @f{n + 1}(@f{n + 1}(%x)) }}" for n in range(60))
    source += "def @f60(%x: int8) { abs(%x) } def @main(%x: int8) { @f0(%x) }"
    assert "inline to over 2,000,000 nodes" in refusal("save as onnx", source)
