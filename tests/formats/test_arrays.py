import unicodedata
from pathlib import Path

import numpy as np
import onnx
import pytest

import irviz
from irviz.formats.arrays import read_feeds
from irviz.ir import Function, TensorType, Tuple, Var


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, number, tensor=""):
    Path(name).parent.mkdir(exist_ok=True)
    if name.endswith(".pb"):
        onnx.save_tensor(onnx.numpy_helper.from_array(np.float32([number]), tensor), name)
    else:
        with open(name, "wb") as file:
            np.save(file, np.float32([number]))
    return name


def read(inputs, *paths):
    params = [Var(name, TensorType([1])) for name in inputs.split()]
    module = irviz.IRModule.from_expr(Function(params, Tuple(params)))
    feeds = read_feeds(list(map(Path, paths)), [module])
    return [{name: array.item() for name, array in feed.items()} for feed in feeds]


def test_files_go_by_their_tensors_name_or_their_own():
    decomposed = unicodedata.normalize("NFD", "é.NPY")
    assert read("a é", save(decomposed, 1), save("input_1.pb", 2, "a")) == [{"é": 1, "a": 2}]


@pytest.mark.parametrize("inputs", ["a b", "input_1 input_2"])
def test_a_test_data_set_goes_by_place_and_says_so(inputs):
    for number, name in enumerate(["input_0", "input_1", "output_0"]):
        save(f"set/{name}.pb", number)
    with pytest.warns(UserWarning, match="by place"):
        assert read(inputs, "set") == [dict(zip(inputs.split(), [0, 1], strict=True))]


def test_each_file_is_a_feed_for_a_single_input():
    assert read("x", save("cat.npy", 1), save("dog.npy", 2)) == [{"x": 1}, {"x": 2}]


def test_each_archive_is_a_feed_without_what_is_no_input():
    np.savez("one.npz", a=1, b=2)
    np.savez("two.npz", a=3, b=4, labels=5)
    with pytest.warns(UserWarning, match="left out 'labels'"):
        assert read("a b", "one.npz", "two.npz") == [{"a": 1, "b": 2}, {"a": 3, "b": 4}]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([("p.npy", 1), ("q.npy", 2)], "cannot tell which input p.npy is"),
        ([("input_2.pb", 1)], "cannot tell which input"),
        ([("a.npy", 1), ("x/a.npy", 2)], "both the input 'a'"),
        ([("a.pb", 1, "b")], "its tensor is 'b'"),
        ([("a.txt", 1)], r"must end in \.npz or \.npy or \.pb"),
    ],
)
def test_a_file_is_never_guessed_at(files, message):
    with pytest.raises(irviz.IRVizError, match=message):
        read("a b", *(save(*file) for file in files))


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.pb"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"), (b"", ""), (b"\xff" * 99, "")],
)
def test_a_broken_file_is_named(name, content, cause):
    Path(name).write_bytes(content)
    with pytest.raises(irviz.IRVizError, match=f"cannot read arrays from {name}.*{cause}"):
        read("a", name)


def test_a_pickle_is_refused():
    np.save("a.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(irviz.IRVizError, match="Object arrays cannot be loaded"):
        read("a", "a.npy")
