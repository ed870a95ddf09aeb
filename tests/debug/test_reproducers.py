"""A reproducer fails when it is saved, passes once it is mended, and says when it cannot tell."""

import json
import os
import platform
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import irviz
from irviz.debug.findings import Finding
from irviz.debug.reproducer import Reproducer
from irviz.ir.errors import SaveError
from tests.debug.graphs import model, normal

X = {"x": normal(3, 4)}
SIGNATURE = "(float[3,4] x) => (float[3,4] y)"


def exit_code(script):
    return runpy.run_path(str(script))["main"]()


def exit_code_of_process(script, **env):
    command = [sys.executable, script]
    return subprocess.run(command, capture_output=True, env=os.environ | env).returncode


def ops_in(path):
    return [node.op_type for node in onnx.load(path).graph.node]


def manifest_in(folder):
    return json.loads((folder / "repro.json").read_text())


def assert_fails_until_mended(script):
    assert exit_code(script) == 1
    shutil.copy(script.with_name("before.onnx"), script.with_name("after.onnx"))
    assert exit_code(script) == 0


def test_a_script_that_cannot_tell_exits_with_2(tmp_path):
    sides = (model(f"{SIGNATURE} {{ y = {op}(x) }}") for op in ("Sin", "Cos"))
    script = irviz.compare(*sides, X).first.save(tmp_path / "r")
    assert exit_code_of_process(script) == 1
    for package in ("onnxruntime", "numpy"):
        (tmp_path / f"{package}.py").write_text("raise ImportError")
        assert exit_code_of_process(script, PYTHONPATH=str(tmp_path)) == 2
    script.with_name("after.onnx").write_text("no model")
    assert exit_code(script) == 2
    script.with_name("repro.json").unlink()
    assert exit_code(script) == 2


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only there does this division trap")
def test_so_does_one_whose_runtime_crashes(tmp_path):
    sides = (
        model(f"(int32[1] a) => (int32[1] y) {{ y = {op}(a, b) }}", b=np.int32([-1]))
        for op in ("Add", "Div")
    )
    script = irviz.compare(*sides, {"a": np.int32([5])}).first.save(tmp_path)
    np.savez(tmp_path / "inputs.npz", input_0=np.int32([-(2**31)]))
    assert exit_code_of_process(script) == 2


def test_a_model_that_cannot_run_is_the_fault_but_a_missing_one_is_not(tmp_path):
    graph = "(float[3,4] x, int64[1] i) => (float[1,4] y) { j = Add(i, k) y = Gather(x, j) }"
    right, wrong = (model(graph.replace("(x, j)", f"(x, {j})"), k=np.array([-7])) for j in "ji")
    script = irviz.compare(right, wrong, X | {"i": np.array([8])}).first.save(tmp_path)
    assert_fails_until_mended(script)
    script.with_name("after.onnx").unlink()
    assert exit_code(script) == 2


def finding_with(*bodies):
    def cut(body):
        module = irviz.load(model(f"{SIGNATURE} {{ {body} }}"))
        return lambda: Reproducer({"model": module}, X, {"check": "finite", "unwanted": ["NaN"]})

    return Finding(0, "y", "it makes NaN", "here", [*map(cut, bodies)])


@pytest.mark.slow
def test_a_cut_that_passes_is_widened_or_else_refused(tmp_path):
    with pytest.raises(SaveError, match=r"no cut shows the fault.*The widest passes"):
        finding_with("y = Abs(x)").save(tmp_path / "r")
    assert not any(tmp_path.iterdir())
    finding_with("y = Abs(x)", "n = Neg(x) y = Sqrt(n)").save(tmp_path)
    assert ops_in(tmp_path / "model.onnx") == ["Neg", "Sqrt"]


def test_what_was_only_unchecked_has_no_reproducer(tmp_path):
    unknown = model(f"{SIGNATURE} {{ y = my.Mystery(x) }}")
    with pytest.raises(SaveError, match=r"no fault to reproduce.*Mystery"):
        irviz.compare(unknown, unknown, X).first.save(tmp_path)


def test_irviz_runs_what_onnx_runtime_would_hide(tmp_path):
    right = model(f"{SIGNATURE} {{ e = Exp(x) y = Log(e) }}")
    half = model(f"{SIGNATURE} {{ h = Cast<to=10>(x) e = Exp(h) l = Log(e) y = Cast<to=1>(l) }}")
    dump = {"x": X["x"] + 12, "y": X["x"] + 12}
    assert irviz.compare(right, dump).first is None
    script = irviz.compare(half, dump).first.save(tmp_path)
    assert manifest_in(tmp_path)["runtime"] == "irviz"
    assert exit_code(script) == 1


def looping(op):
    return model(
        f"""(float[3,4] x, float[4] w) => (float[3,4] y) {{
        y = Loop(n, "", x) <body = step (int64 i, bool go, float[3,4] s) => (on, t) {{
            on = Identity(go) a = Add(s, w) t = {op}(a) }}> }}""",
        n=np.int64(4),
        w=np.zeros(4, "float32"),
    )


def test_a_fault_in_a_loop_is_cut_out_with_the_values_of_its_trip(tmp_path):
    feed = {"x": np.full((3, 4), 5, "float32"), "w": np.full(4, -2, "float32")}
    first = irviz.compare(looping("Relu"), looping("Abs"), feed).first
    assert first.trips == (2,)
    script = first.save(tmp_path)
    assert ops_in(tmp_path / "after.onnx") == ["Abs"]
    assert (np.load(tmp_path / "inputs.npz")["input_0"] == -1).all()
    assert_fails_until_mended(script)


def test_a_fed_default_goes_into_the_cut(tmp_path):
    graph = "(float[3,4] x, float[4] w) => (float[3,4] y) {{ y = {}(x, w) }}"
    sides = (model(graph.format(op), w=np.ones(4, "float32")) for op in ("Mul", "Div"))
    script = irviz.compare(*sides, X | {"w": np.float32([2, 3, 4, 5])}).first.save(tmp_path)
    assert "w" in manifest_in(tmp_path)["inputs"]
    assert_fails_until_mended(script)


def test_a_nan_from_a_fed_default_shows_and_a_mask_beside_it_does_not(tmp_path):
    graph = "(float[2] x, float[2] w) => (float[2] y) { y = Mul(x, w) }"
    feed = {"x": np.float32([-np.inf, -np.inf]), "w": np.float32([0, 1])}
    script = irviz.find_nan(model(graph, w=np.ones(2, "float32")), feed).save(tmp_path)
    assert exit_code(script) == 1
    onnx.save(model(graph.replace("Mul", "Add")), tmp_path / "model.onnx")
    assert exit_code(script) == 0


@pytest.mark.parametrize(
    "changed",
    [
        "(float[3,4] b, float[3,4] a) { b = Floor(x) a = Ceil(x) }",
        "(float[3,4] a, int32[3,4] b) { a = Floor(x) c = Ceil(x) b = Cast<to=6>(c) }",
    ],
)
def test_a_change_of_interface_shows_though_the_numbers_are_equal(changed, tmp_path):
    right = model("(float[3,4] x) => (float[3,4] a, float[3,4] b) { a = Floor(x) b = Ceil(x) }")
    first = irviz.compare(right, model(f"(float[3,4] x) => {changed}"), X).first
    assert first.kind == "interface"
    assert_fails_until_mended(first.save(tmp_path))


def test_a_sequence_can_be_an_input(tmp_path):
    graph = "(seq(float[3,4]) s) => (float[3,4] y) { y = SequenceAt(s, i) }"
    sides = (model(graph, i=np.int64(index)) for index in (0, 1))
    first = irviz.compare(*sides, {"s": [X["x"], -X["x"]]}).first
    assert_fails_until_mended(first.save(tmp_path))


def test_a_folder_from_the_first_release_still_works(tmp_path):
    folder = Path(__file__).parents[1] / "data" / "reproducer_0.1.0"
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    assert_fails_until_mended((tmp_path / "repro.py.txt").rename(tmp_path / "repro.py"))
