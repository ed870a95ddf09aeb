import os

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import irviz
from irviz.dialects.onnx import writer
from irviz.dialects.onnx.reader import read
from irviz.formats.onnx import to_model
from irviz.ir.errors import LoadError, RunError, SaveError
from tests.support.onnx_models import parse_model, run_onnxruntime

WEIGHT = np.arange(40_000, dtype=np.float32)
FEED = {"x": np.ones_like(WEIGHT)}


def weighted_model():
    model = parse_model("g (float[40000] x) => (float[40000] y) { a = Add(x, w) y = Add(a, k) }")
    model.graph.initializer.append(numpy_helper.from_array(WEIGHT, "w"))
    value = numpy_helper.from_array(WEIGHT, "k")
    model.graph.node.insert(0, helper.make_node("Constant", [], ["k"], value=value))
    return model


@pytest.fixture
def path(tmp_path):
    (tmp_path / "modèle").mkdir()
    path = tmp_path / "modèle" / "m.onnx"
    options = {"location": "m.onnx.data", "convert_attribute": True}
    onnx.save(weighted_model(), path, save_as_external_data=True, **options)
    return path


def set_entry(path, key, value):
    model = onnx.load(path, load_external_data=False)
    next(e for e in model.graph.initializer[0].external_data if e.key == key).value = value
    path.write_bytes(model.SerializeToString())


def assert_computes(model):
    np.testing.assert_array_equal(run_onnxruntime(model, FEED)[0], 1 + 2 * WEIGHT)


def test_the_data_is_mapped_not_copied(path):
    weight = read(path)["main"].body.args[1].array
    with path.with_name("m.onnx.data").open("r+b") as file:
        file.write(bytes(2 * WEIGHT.nbytes))
    assert not weight.any()


def test_a_git_lfs_pointer_is_not_taken_for_the_data(path):
    pointer = "version https://git-lfs.github.com/spec/v1\n"
    path.with_name("m.onnx.data").write_text(pointer.ljust(2 * WEIGHT.nbytes))
    with pytest.warns(UserWarning, match="Git LFS pointer"):
        read(path)


def test_a_message_takes_the_data_in(path):
    assert to_model(read(path)) == weighted_model()


def test_saving_elsewhere_takes_the_data_along(path, tmp_path):
    irviz.save(read(path), tmp_path / "copy.onnx")
    assert (tmp_path / "copy.onnx").stat().st_size < 1000
    assert_computes(tmp_path / "copy.onnx")


def test_saving_over_the_mapped_files_is_safe(path):
    mod = read(path)
    irviz.save(irviz.extract(mod, ["a"]), path, external_data=True)
    np.testing.assert_array_equal(run_onnxruntime(path, FEED)[0], 1 + WEIGHT)
    irviz.save(mod, path)
    assert_computes(path)


def test_weights_past_the_limit_of_a_message_become_external(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MAX_MESSAGE_BYTES", WEIGHT.nbytes)
    irviz.save(read(weighted_model()), tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx.data").exists()
    assert_computes(tmp_path / "m.onnx")
    with pytest.raises(SaveError, match="needs external_data=True"):
        irviz.save(read(weighted_model()), tmp_path / "m.onnx", external_data=False)


def test_a_failed_save_leaves_no_data_file(tmp_path):
    (tmp_path / "m.onnx").mkdir()
    with pytest.raises(SaveError, match="is a folder"):
        irviz.save(read(weighted_model()), tmp_path / "m.onnx", external_data=True)
    assert os.listdir(tmp_path) == ["m.onnx"]


def test_the_data_of_a_local_function_comes_along(tmp_path):
    model = parse_model("g (float[40000] x) => (float[40000] y) { y = l.F(x) }", imports=', "l":1')
    nodes = weighted_model().graph.node
    nodes[1].input[1] = "k"
    model.functions.append(helper.make_function("l", "F", ["x"], ["y"], nodes, model.opset_import))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, convert_attribute=True)
    assert_computes(to_model(read(tmp_path / "m.onnx")))


def test_links_into_a_download_cache(path, tmp_path):
    (tmp_path / "blobs").mkdir()
    for number, file in enumerate(list(path.parent.iterdir())):
        file.rename(tmp_path / "blobs" / str(number))
        file.symlink_to(f"../blobs/{number}")
    assert_computes(to_model(read(path)))


@pytest.mark.parametrize("location", ["../outside", "sub/../../outside", "absolute", "link"])
def test_data_outside_the_folder_is_refused(path, tmp_path, location):
    (tmp_path / "outside").write_bytes(WEIGHT.tobytes())
    path.with_name("link").symlink_to(tmp_path / "outside")
    set_entry(path, "location", str(tmp_path / "outside") if location == "absolute" else location)
    with pytest.raises(LoadError, match=r"'w'.*outside the model's folder"):
        read(path)


@pytest.mark.parametrize(("kept", "cause"), [(None, "is missing from"), (100, "is cut short")])
def test_without_its_data_the_graph_opens_and_saves_but_does_not_run(path, kept, cause):
    data = path.with_name("m.onnx.data")
    data.unlink() if kept is None else data.write_bytes(bytes(kept))
    with pytest.warns(UserWarning, match=f"'m.onnx.data' {cause}"):
        mod = irviz.load(path)
    assert irviz.types(mod)["y"].shape == (40_000,)
    assert to_model(mod) == onnx.load(path, load_external_data=False)
    with pytest.raises(RunError, match=cause):
        irviz.run(mod, FEED)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [("length", "8", "needs 160000 bytes, but its external data has 8"), ("offset", "-4", "'-4'")],
)
def test_false_entries(path, key, value, message):
    set_entry(path, key, value)
    with pytest.raises(LoadError, match=message):
        read(path)


def test_absent_tensors_never_come_to_point_at_other_weights(path):
    path.with_name("m.onnx.data").write_bytes(WEIGHT.tobytes())
    with pytest.warns(UserWarning, match="cut short"):
        mod = read(path)
    irviz.save(mod, path)
    assert path.with_name("m.onnx.data").read_bytes() == WEIGHT.tobytes()
    with pytest.warns(UserWarning, match="'k' has no data.*cut short"):
        read(path)
