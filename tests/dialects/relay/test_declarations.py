"""Ops and builders against ops.json, TVM's own table of them."""

import inspect
import json
import subprocess
import sys
from functools import reduce

import pytest

from irviz import IRVizError, relay
from irviz.dialects.relay import ops
from irviz.ir import Fusion, get_op
from irviz.ir.operator import REQUIRED
from tests.support.reference import DATA

TABLE = json.loads((DATA / "relay" / "ops.json").read_text(encoding="utf-8"))
each_op = pytest.mark.parametrize("row", TABLE, ids=[row["name"] for row in TABLE])


def as_json(default):
    return list(default) if isinstance(default, tuple) else default


def names_and_defaults(entries):
    return [(entry["name"], entry.get("default", REQUIRED)) for entry in entries]


def test_there_are_no_other_ops():
    declared = {getattr(ops, name).name for name in dir(ops)}
    beyond_the_table = {"annotation.stop_fusion", "contrib_reverse_reshape"}
    assert declared == {row["name"] for row in TABLE} | beyond_the_table


@each_op
def test_op_has_the_operands_attributes_and_pattern(row):
    op = get_op(row["name"])
    # arange's start, stop and step only repeat its operands.
    attrs = row["attrs"][3:] if op.name == "arange" else row["attrs"]
    assert [(a.name, as_json(a.default)) for a in op.attrs] == names_and_defaults(attrs)
    assert len(op.operands) == row["num_inputs"]
    assert op.fusion == (Fusion.OPAQUE if row["pattern"] is None else row["pattern"])
    assert op.doc


@each_op
def test_builder_has_the_signature(row):
    builder = reduce(getattr, row["builder"].split(".")[1:], relay)
    parameters = inspect.signature(builder).parameters.values()
    signature = [(p.name, as_json(p.default)) for p in parameters]
    assert signature == names_and_defaults(row["signature"])
    assert builder.__name__ == row["builder"].rpartition(".")[2]
    assert builder.__doc__


@pytest.mark.parametrize(
    ("name", "topic"), [("qnn.conv2d", "quantised"), ("nn.max_pool2d_grad", "gradients")]
)
def test_op_out_of_scope_says_so(name, topic):
    with pytest.raises(IRVizError, match=f"{topic}.* out of scope"):
        relay.op.get(name)


def test_declaring_ops_does_not_import_jax():
    code = "import sys, irviz.relay.op; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
