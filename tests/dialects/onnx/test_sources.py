"""What PyTorch's dynamo exporter notes on a node gives it a scope and a line of code."""

import json

import numpy as np
import onnx
import pytest

import irviz
from irviz.analysis.name_scopes import name_scope
from irviz.ir import Source
from irviz.view.columns import graph_columns
from irviz.view.subject import Subject

FILE = "/home/user/venv/lib/site-packages/nets/model.py"
STACK = f"""File "/home/user/work/train.py", line 3, in forward
    return self.encoder(x)
  File "{FILE}", line 88, in forward
    y = x.sqrt()
  File "/home/user/venv/lib/site-packages/torch/nn/functional.py", line 5, in sqrt
    return inner(x)
"""
SOURCE = Source(FILE, 88, "y = x.sqrt()", "encoder.layer.3.attention")


def exported(op="Sqrt", *, noted=True):
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 18]> g (float[2] x) => (float[2] y) {{ y = {op}(x) }}'
    )
    scopes = ["", "encoder", "encoder.layer.3", SOURCE.scope, "sqrt"]
    notes = {"pkg.torch.onnx.stack_trace": STACK, "pkg.torch.onnx.name_scopes": repr(scopes)}
    onnx.helper.set_metadata_props(model.graph.node[0], notes if noted else {})
    return irviz.load(model)


def test_a_finding_has_the_last_line_outside_pytorch():
    finding = irviz.find_nan(exported(), {"x": [-1.0, 1.0]})
    assert finding.source == SOURCE
    assert "nets/model.py:88, in encoder.layer.3.attention: y = x.sqrt()" in str(finding)


@pytest.mark.parametrize("noted", [(True, False), (False, True), (False, False)])
def test_a_divergence_takes_its_source_from_either_side(noted):
    sides = exported(noted=noted[0]), exported("Exp", noted=noted[1])
    comparison = irviz.compare(*sides, {"x": np.float32([2, 3])})
    assert comparison.first.source == (SOURCE if any(noted) else None)
    assert "/home" not in str(comparison) + json.dumps(comparison.to_json())


def test_it_folds_by_module():
    mod = exported()
    assert name_scope(mod["main"].body) == ("encoder", "layer.3", "attention")
    assert list(irviz.summary(mod, depth=2).scopes) == ["/encoder/layer.3"]


def test_what_is_saved_has_the_line_but_no_folder(tmp_path):
    irviz.save(exported(), tmp_path / "model.relay")
    source = irviz.load(tmp_path / "model.relay")["main"].body.span.source
    assert source == Source("nets/model.py", 88, SOURCE.text, SOURCE.scope)
    columns = str(graph_columns(Subject(exported(), "main", code="mod"), {}))
    assert "y = x.sqrt()" in columns and "/home" not in columns


def test_a_file_is_shown_relative_to_the_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Source(str(tmp_path / "src/net.py"), 2, "", "").place == "src/net.py:2"
    assert Source("/elsewhere/net.py", 2, "", "").place == "net.py:2"
    assert Source(r"C:\Users\user\net.py", 2, "", "").place == "net.py:2"
    monkeypatch.chdir("/")
    assert Source("/home/user/net.py", 2, "", "").place == "net.py:2"
