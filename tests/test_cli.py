import json
import sys
import webbrowser
from importlib.metadata import version

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

from irviz import cli
from tests.precision.models import norm_feed, norm_model

MODEL = """<ir_version: 8, opset_import: ["" : 13]>
g (float[batch, 4] x) => (float[batch, 4] y) {
  shape = Shape(x)
  t = Tanh(x)
  s = Softmax<axis = AXIS>(t)
  y = Reshape(s, shape)
}"""


@pytest.fixture
def irviz(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder with two models. Gives its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.parser.parse_model(MODEL.replace("AXIS", "1")), "a.onnx")
    onnx.save(onnx.parser.parse_model(MODEL.replace("AXIS", "0")), "b.onnx")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["irviz", *line.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_the_version_is_the_installed_one(irviz):
    assert irviz("--version") == (0, f"irviz {version('irviz')}\n", "")


def test_print_and_summary(irviz):
    assert "%0 = onnx.Tanh(%x" in irviz("print a.onnx")[1]
    totals = json.loads(irviz("summary a.onnx --dim batch=3 --json")[1])
    assert totals["ops"]["onnx.Tanh"]["activation_bytes"] == 3 * 4 * 4


def test_view_writes_a_page_and_opens_it(irviz, monkeypatch, tmp_path):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    assert irviz("view a.onnx -o a.html")[0] == 0
    assert opened == [(tmp_path / "a.html").as_uri()]
    assert "<script" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize("sizes", ["--dim batch=2", "--shape x=2x4"])
def test_static(irviz, sizes):
    assert irviz(f"static a.onnx -o fixed.onnx {sizes}")[0] == 0
    assert "Shape" not in [node.op_type for node in onnx.load("fixed.onnx").graph.node]
    assert onnxruntime.InferenceSession("fixed.onnx").get_outputs()[0].shape == [2, 4]


def test_extract(irviz):
    code, out, _ = irviz("extract a.onnx s -i 0 -o piece.onnx --json")
    assert (code, list(json.loads(out)["inputs"])) == (0, ["t"])
    assert [node.op_type for node in onnx.load("piece.onnx").graph.node] == ["Softmax"]


def test_diff_exits_with_1_on_a_change(irviz):
    assert irviz("diff a.onnx a.onnx")[0] == 0
    code, out, _ = irviz("diff a.onnx b.onnx --json")
    assert (code, len(json.loads(out)["changed"])) == (1, 1)


def test_compare_exits_with_1_on_a_divergence(irviz, tmp_path):
    assert irviz("compare onnxruntime a.onnx")[0] == 0
    np.savez("feed.npz", x=np.eye(4, dtype="float32")[:3])
    code, out, _ = irviz("compare a.onnx b.onnx --inputs feed.npz --repro out --json")
    assert (code, json.loads(out)["first"]["name"]) == (1, "s")
    assert (tmp_path / "out" / "repro.py").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("print absent.onnx", "absent.onnx"),
        ("static a.onnx -o x.onnx --dim batch", "--dim takes a name"),
        ("extract a.onnx 99 -o x.onnx", "99"),
        ("compare a.onnx b.onnx --inputs a.onnx", "cannot read arrays from a.onnx"),
    ],
)
def test_an_error_is_one_line_and_exits_with_2(irviz, line, message):
    code, out, error = irviz(line)
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert message in error


def test_samples_suit_the_version_whose_sizes_are_fixed(irviz):
    irviz("static a.onnx -o fixed.onnx --dim batch=5")
    assert irviz("compare a.onnx fixed.onnx")[0] == 0


def test_compare_checks_every_feed(irviz):
    np.savez("agrees.npz", x=np.zeros((4, 4), "float32"))
    np.save("differs.npy", np.eye(4, dtype="float32")[:3])
    assert irviz("compare a.onnx b.onnx --inputs agrees.npz")[0] == 0
    assert irviz("compare a.onnx b.onnx --inputs differs.npy --inputs agrees.npz")[0] == 1
    assert irviz("compare a.onnx b.onnx --inputs agrees.npz --inputs differs.npy")[0] == 1


@pytest.mark.filterwarnings("ignore:.*has no data")
def test_diff_exits_with_2_when_weights_are_absent(irviz, tmp_path):
    model = onnx.load("a.onnx")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(512), "w"))
    onnx.save(model, "w.onnx", save_as_external_data=True, location="w.data")
    (tmp_path / "w.data").unlink()
    code, out, _ = irviz("diff w.onnx w.onnx --json")
    assert (code, len(json.loads(out)["unchecked"])) == (2, 1)


def test_compare_prints_the_outputs_errors_and_the_worst_layers(irviz):
    printed = irviz("compare a.onnx b.onnx --dim batch=3")[1]
    assert "Output 'y' differs" in printed
    assert printed.partition("local errors")[2].splitlines()[1].endswith(" s")
    report = json.loads(irviz("compare a.onnx b.onnx --dim batch=3 --json")[1])
    (worst,) = report["worst"]
    assert worst["name"] == "s"
    assert worst["made"]["relative"] == pytest.approx(report["outputs"][0]["error"]["relative"])


def test_find_nan_tries_each_feed(irviz, tmp_path):
    onnx.save(onnx.parser.parse_model(MODEL.replace("AXIS", "1").replace("Tanh", "Sqrt")), "c.onnx")
    np.save("good.npy", np.ones((2, 4), "f"))
    np.save("bad.npy", -np.ones((2, 4), "f"))
    assert irviz("find-nan c.onnx --inputs good.npy")[:2] == (
        0,
        "No NaN or Inf reaches an output, on 1 feed.\n",
    )
    code, printed, _ = irviz("find-nan c.onnx --inputs good.npy --inputs bad.npy --json --repro r")
    finding = json.loads(printed)["finding"]
    assert (code, finding["name"], finding["feed"]) == (1, "t", 1)
    assert (tmp_path / "r" / "repro.py").exists()
    assert "seeded samples" in irviz("find-nan a.onnx")[1]


def test_repair_writes_the_mixed_model(irviz, tmp_path):
    onnx.save(norm_model(), "norm.onnx")
    np.savez("feed.npz", **(feed := norm_feed(100)))
    code, printed, _ = irviz("repair norm.onnx float16 --inputs feed.npz -o m.onnx --html m.html")
    assert code == 0 and "+ square" in printed and (tmp_path / "m.html").exists()
    ours, theirs = (
        onnxruntime.InferenceSession(f).run(None, feed) for f in ("m.onnx", "norm.onnx")
    )
    np.testing.assert_allclose(ours, theirs, atol=0.01)
    report = json.loads(irviz("repair norm.onnx float16 --inputs feed.npz --max-error 2 --json")[1])
    assert report["met"] and report["nodes"] == []
    assert irviz("repair norm.onnx float16 -o absent/m.onnx")[0] == 2
    assert irviz("repair norm.onnx float16 --html absent/m.html")[0] == 2


@pytest.mark.parametrize("output", ["./a.onnx", "b.onnx"])
def test_repair_does_not_replace_a_model_that_it_reads(irviz, tmp_path, output):
    before = (tmp_path / output).read_bytes()
    code, _, error = irviz(f"repair a.onnx b.onnx -o {output}")
    assert code == 2 and "that repair reads" in error
    assert (tmp_path / output).read_bytes() == before
