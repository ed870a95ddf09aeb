"""A save replaces its target and what belongs to that alone, and gives away no folder."""

import base64
import gzip
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

import irviz
from irviz.cli import app
from irviz.formats.private_paths import without_folders
from irviz.ir.errors import SaveError
from irviz.view.handler import RequestHandler
from irviz.view.messages import RefusedError
from irviz.view.scene import make_scene
from tests.support.onnx_models import parse_model, run_onnxruntime

FIRST_REPRODUCER = Path(__file__).parents[1] / "data" / "reproducer_0.1.0"
FEED = {"x": np.float32([-1, 2])}
WIDE = {"x": np.ones((1, 512), "float32")}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def unary(op):
    return parse_model(f"g (float[2] x) => (float[2] y) {{ h = Abs(x) y = {op}(x) }}")


def contents(folder="."):
    return {str(p): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def save_divergence(folder):
    irviz.compare(unary("Relu"), unary("Neg"), FEED).first.save(folder)


def save_nan(folder):
    irviz.find_nan(unary("Log"), FEED).save(folder)


@pytest.mark.parametrize("name", ["model.onnx", "inputs.npz", "repro.json", "repro.py"])
def test_a_reproducer_replaces_no_file_of_the_users(name):
    Path(name).write_text("{}")
    with pytest.raises(SaveError, match=f"would replace {name}"):
        save_nan(".")
    assert contents() == {name: b"{}"}


def copy_first_reproducer(folder):
    shutil.copytree(FIRST_REPRODUCER, folder)
    Path(folder, "repro.py.txt").rename(Path(folder, "repro.py"))
    for path in Path(folder).iterdir():
        os.utime(path, (1e9, 1e9))


@pytest.mark.parametrize("save_earlier", [save_divergence, copy_first_reproducer])
def test_a_reproducer_replaces_all_of_an_earlier_one(save_earlier):
    save_earlier("r")
    Path("r/notes.txt").write_text("mine")
    save_nan("r")
    save_nan("r")
    assert set(os.listdir("r")) == {
        "model.onnx",
        "inputs.npz",
        "repro.json",
        "repro.py",
        "notes.txt",
    }


@pytest.mark.parametrize("save_earlier", [save_divergence, copy_first_reproducer])
@pytest.mark.parametrize("name", ["after.onnx", "inputs.npz", "repro.json", "repro.py"])
def test_an_edited_reproducer_stays(save_earlier, name):
    save_earlier("r")
    path = Path("r", name)
    is_json = name == "repro.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"rtol": 9}) if is_json else "a fix")
    before = contents()
    for save in (save_divergence, save_nan):
        with pytest.raises(SaveError, match=f"{name} changed"):
            save("r")
    assert contents() == before


def weighted(path, location="m.onnx.data"):
    model = parse_model("g (float[n, 512] x) => (float[n, 512] y) { a = Add(x, b) y = Mul(a, w) }")
    for name, start in (("w", 1), ("b", 7)):
        array = np.arange(start, start + 512, dtype="float32")
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(model, path, save_as_external_data=True, location=location)
    return run_onnxruntime(path, WIDE)[0]


def piece_of(path):
    return irviz.extract(irviz.load(path), ["a"])


@pytest.mark.parametrize("backup", ["backup.onnx", "m.onnx.bak", "OLD.ONNX"])
@pytest.mark.parametrize("keep", [shutil.copy, shutil.move])
@pytest.mark.parametrize("external_data", [None, False])
def test_data_that_another_model_uses_stays(backup, keep, external_data):
    want = weighted("m.onnx")
    piece = piece_of("m.onnx")
    keep("m.onnx", backup)
    for _ in range(2):
        irviz.save(piece, "m.onnx", external_data=external_data)
    np.testing.assert_array_equal(run_onnxruntime(backup, WIDE)[0], want)
    np.testing.assert_array_equal(run_onnxruntime("m.onnx", WIDE)[0][0], np.arange(8, 520))
    data = {"m.onnx.1.data"} if external_data is None else set()
    assert set(os.listdir()) == {backup, "m.onnx", "m.onnx.data", *data}


@pytest.mark.parametrize("source", ["source.onnx", "sub/m.onnx"])
def test_the_data_of_a_model_in_the_folder_above_stays(source):
    os.mkdir("sub")
    want = weighted("sub/m.onnx")
    model = onnx.load("sub/m.onnx", load_external_data=False)
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = "sub/m.onnx.data"
    Path("source.onnx").write_bytes(model.SerializeToString())
    irviz.save(piece_of(source), "sub/m.onnx")
    np.testing.assert_array_equal(run_onnxruntime("source.onnx", WIDE)[0], want)


@pytest.mark.parametrize(("external_data", "data"), [(None, {"m.onnx.data"}), (False, set())])
def test_a_changed_model_keeps_its_data_outside_and_orphans_none(external_data, data):
    want = weighted("m.onnx", location="weights.bin")
    static = irviz.make_static(irviz.load("m.onnx"), dims={"n": 1})
    irviz.save(static, "m.onnx", external_data=external_data)
    assert set(os.listdir()) == {"m.onnx", *data}
    np.testing.assert_array_equal(run_onnxruntime("m.onnx", WIDE)[0], want)


def test_a_file_that_a_model_only_reads_a_part_of_stays():
    weighted("m.onnx", location="archive.bin")
    with open("archive.bin", "ab") as file:
        file.write(b"something else")
    irviz.save(irviz.load(unary("Relu")), "m.onnx")
    assert Path("archive.bin").read_bytes().endswith(b"something else")


def save_piece(feed, path="piece.onnx", overwrite=True):
    handler = RequestHandler(make_scene(unary("Relu")), lambda *_: None, inputs=feed)
    output = handler.scene.subjects[0].id_of("y")
    handler.answer({"type": "save", "outputs": [output], "path": path, "overwrite": overwrite})


def test_a_pieces_inputs_go_with_it():
    onnx.save(unary("Relu"), "piece.onnx")
    np.savez("piece.inputs.npz", **FEED)
    with pytest.raises(RefusedError, match=r"piece.onnx and piece.inputs.npz already exist"):
        save_piece(FEED, overwrite=False)
    save_piece({"x": FEED["x"] * 2})
    assert np.load("piece.inputs.npz")["x"].tolist() == [-2, 4]
    irviz.save(irviz.load("piece.onnx"), "piece.onnx")
    assert os.path.exists("piece.inputs.npz")


@pytest.mark.parametrize(
    "replace",
    [
        lambda: save_piece(None),
        lambda: CliRunner().invoke(app, ["extract", "piece.onnx", "y", "-o", "piece.onnx"]),
        lambda: irviz.save(irviz.extract(irviz.load(unary("Neg")), "h", inputs="h"), "piece.onnx"),
        lambda: irviz.save(
            irviz.load(parse_model("g (float[3] x) => (float[3] y) { y = Neg(x) }")), "piece.onnx"
        ),
    ],
)
def test_stale_inputs_do_not_stay_beside_a_new_piece(replace):
    save_piece(FEED)
    replace()
    assert os.listdir() == ["piece.onnx"]


def test_inputs_that_are_not_the_pieces_own_stay():
    np.savez("mine.inputs.npz", **FEED)
    save_piece(FEED)
    save_piece(FEED, "piece.relay")
    before = contents()
    for path in ("mine.onnx", "piece.relay"):
        with pytest.raises(SaveError, match=r"would replace \w+.inputs.npz"):
            save_piece({"x": FEED["x"] * 2}, path)
    assert contents() == before


@pytest.mark.parametrize(
    "command",
    ["view m.onnx --no-open -o", "diff m.onnx m.onnx --html", "compare m.onnx m.onnx --html"],
)
def test_a_page_is_not_written_under_a_models_name(command):
    onnx.save(unary("Relu"), "m.onnx")
    Path("keep.relay").write_text("mine")
    assert CliRunner().invoke(app, [*command.split(), "keep.relay"]).exit_code == 2
    assert Path("keep.relay").read_text() == "mine"


def readable(path):
    content = Path(path).read_bytes()
    scenes = re.findall(rb'"scene":"([^"]+)"', content)
    return content + b"".join(gzip.decompress(base64.b64decode(scene)) for scene in scenes)


def test_nothing_written_names_a_folder(tmp_path):
    folder = tmp_path / "a private name"
    folder.mkdir()
    path = folder / "m.onnx"
    weighted(path)
    (folder / "m.onnx.data").unlink()
    model = unary("Log")
    model.graph.node[1].name = "/head/Log"
    model.doc_string = model.graph.node[1].doc_string = f"{folder}/net.py(12): forward"
    model.graph.node[1].metadata_props.add(key="stack_trace", value=f'File "{folder}/net.py"')

    def failing(module):
        raise OSError(f"/head/Log has no table in {folder / 'table.csv'}")

    with pytest.warns(UserWarning, match="cannot run"):
        for suffix in (".html", ".dot"):
            irviz.save(path, f"model{suffix}")
        irviz.save(irviz.load(path), "model.relay")
        irviz.save(irviz.trace(path, [irviz.relay.transform.InferType()]), "a.html", inputs=WIDE)
    irviz.save(irviz.trace(model, [failing]), "b.html")
    irviz.find_nan(model, FEED).save("r")
    assert b"/head/Log has no table in table.csv" in readable("b.html")
    assert b"net.py(12): forward" in readable("r/model.onnx")
    assert [name for name in contents() if b"private name" in readable(name)] == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("no file '/home/a b/é/m.onnx' (3 m/s)", "no file 'm.onnx' (3 m/s)"),
        ("from /srv/x/a.py to /srv/o'x/b.py", "from a.py to b.py"),
        (r"C:\Users\a b\m.onnx, 'D:\\x\\n.onnx', \\host\share\o", "m.onnx, 'n.onnx', o"),
        ("file:///srv/a/m.onnx and ~/work/n.onnx", "m.onnx and n.onnx"),
        ("at /enc/Add (and a/b)", None),
        ("https://example.org/a/b, 1/2/3, a / b / c, /* ty=(n//2) */", None),
    ],
)
def test_paths_in_a_message(text, shown):
    assert without_folders(text, {"/enc/"}) == (shown or text)
