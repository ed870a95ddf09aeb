"""Lone nodes and bare graphs, which need not be valid ONNX."""

import re

import pytest
from onnx import GraphProto, NodeProto, TensorProto, helper

import irviz
from irviz.formats.onnx import to_model
from irviz.ir import BodyRef
from tests.support.reference import reference_path


def layer_graph():
    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [4]) for name in "ak"]
    nodes = [helper.make_node("Dense", ["a", "k"], ["h"]), helper.make_node("Tanh", ["h"], ["z"])]
    return helper.make_graph(nodes, "layer", inputs, [helper.make_tensor_value_info("z", 1, [4])])


def outline(nodes):
    """All but the names inside subgraphs, which change where they would hide an outer one."""
    return [
        (node.op_type, node.input, node.output, [
            (a.name, a.i, [[inner.op_type for inner in graph.node] for graph in a.graphs])
            for a in node.attribute
        ])
        for node in nodes
    ]  # fmt: skip


def assert_shows_and_keeps_its_nodes(message):
    nodes = list(message.node) if isinstance(message, GraphProto) else [message]
    mod = irviz.load(message)
    assert all(f"onnx.{node.op_type}(" in str(mod) for node in nodes)
    irviz.show(mod).close()
    assert outline(to_model(mod).graph.node) == outline(nodes)


@pytest.mark.parametrize(
    "message",
    [
        helper.make_node("Tanh", ["a"], ["z"]),
        helper.make_node("MaxPool", ["a"], ["z"], window=2),
        layer_graph(),
        helper.make_node("Stack", ["a"], ["z"], layers=[layer_graph(), layer_graph()]),
    ],
    ids=["node", "strange attribute", "graph", "list of graphs"],
)
@pytest.mark.filterwarnings("ignore:the type or rank of")
def test_our_own_messages(message):
    assert_shows_and_keeps_its_nodes(message)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_example_document():
    document = reference_path("examples", "onnx-protobufs.txt").read_text(encoding="utf-8")
    scope, messages = {}, []
    for cell in re.split(r"^python$", document, flags=re.MULTILINE)[1:]:
        exec(cell, scope)
        new = [value for value in scope.values() if isinstance(value, NodeProto | GraphProto)]
        messages += [value for value in new if not any(value is old for old in messages)]
    assert len(messages) == 5
    for message in messages:
        assert_shows_and_keeps_its_nodes(message)


def test_a_bare_graph_takes_the_outer_tensors_that_it_uses():
    graph = layer_graph()
    del graph.input[0]
    assert [param.name_hint for param in irviz.load(graph)["main"].params] == ["k", "a"]


def test_a_subgraph_is_closed_over_what_it_captures():
    body = layer_graph()
    del body.input[1]
    call = irviz.load(helper.make_node("Each", ["xs"], ["ys"], body=body))["main"].body
    assert call.attrs.body == BodyRef(operand=1, captures=1)
    assert [param.name_hint for param in call.args[1].params] == ["a", "k"]
    assert call.args[2].name_hint == "k"
