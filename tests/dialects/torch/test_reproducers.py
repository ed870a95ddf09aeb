"""What a finding in a capture saves runs without the model."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torch.utils._pytree import tree_leaves

import irviz
from irviz.dialects.torch.code import RUNNER
from tests.dialects.torch.nets import Lambda, exported, net

X = torch.randn(4, 6, generator=torch.Generator().manual_seed(0))


def test_the_reproducer_runs_without_the_model(tmp_path):
    model, image = net()
    export = exported(model, image)
    model.layers[1].axis = 1
    script = irviz.compare(irviz.capture(model, image), export).first.save(tmp_path)
    cut = onnx.load(tmp_path / "model.onnx")
    assert [node.op_type for node in cut.graph.node] == ["Softmax"]
    cut.graph.node[0].attribute[0].i = 1
    onnx.save(cut, tmp_path / "model.onnx")
    assert subprocess.run([sys.executable, script]).returncode == 0


def mended(script, old, new):
    """The script's exit status once `old` is `new` in the cut."""
    code = (path := script.with_name("model.py")).read_text()
    assert old in code and "import irviz" not in code
    path.write_text(code.replace(old, new))
    return subprocess.run([sys.executable, script]).returncode


def test_a_nan_is_saved_as_plain_pytorch(tmp_path):
    mod = irviz.capture(Lambda(lambda x: (x * 2).log().sum(0)), X.bfloat16())
    assert mended(irviz.find_nan(mod).save(tmp_path), "aten.log.", "aten.abs.") == 0


def test_two_captures_save_the_second(tmp_path):
    model, image = net()
    before = irviz.capture(model, image)
    model.layers[0].norm.eps = 0.25
    script = irviz.compare(before, irviz.capture(model, image)).first.save(tmp_path)
    assert mended(script, "eps=0.25", "eps=1e-05") == 0


def in_place(x):
    y = x.exp()
    y.view(-1)[::2] -= 9
    y = y.masked_fill(y > 2, float("-inf")) if y.sum() < 1e9 else y
    return nn.functional.dropout(y, 0.2).max(0).values, torch.cat([y[[0, 2]], x]).uniform_()


@pytest.mark.parametrize(
    "case", [lambda: (Lambda(in_place), X), lambda: (net()[0].train(), net()[1])]
)
def test_the_code_computes_what_the_model_does(case, tmp_path):
    model, x = case()
    mod = irviz.capture(model, x)
    code, constants = RUNNER.code(mod)
    (tmp_path / "model.py").write_text(code)
    np.savez(tmp_path / "inputs.npz", **constants)
    result = model(x)
    got = RUNNER.run(tmp_path / "model.py", {mod["main"].params[0].name_hint: x.numpy()}, False)
    for (_, ours), theirs in zip(got, tree_leaves(result), strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=1e-5)


def test_names_from_the_model_stay_text():
    model = nn.Sequential()
    model.add_module("a\nraise SystemExit\r\u2028", nn.Tanh())
    lines = RUNNER.code(irviz.capture(model, X))[0].splitlines()
    assert [line.strip()[0] for line in lines if "SystemExit" in line] == ["#"]
