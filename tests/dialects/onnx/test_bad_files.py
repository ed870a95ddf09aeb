import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import irviz
from irviz.dialects.onnx.reader import read
from irviz.ir.errors import LoadError
from tests.support.onnx_models import FUNCTIONS, parse_model

SMALL = "g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { a = Add(x, w) y = Neg(a) }"
FUNCTION = '<domain: "l", opset_import: ["" : 18, "l" : 1]>'


def load_bytes(data, folder):
    (folder / "m.onnx").write_bytes(data)
    return irviz.load(folder / "m.onnx")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "it is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS pointer"),
        (b"<!DOCTYPE html><title>Not found</title>", "not an ONNX model"),
        (b"PK\x03\x04" + bytes(40), "not an ONNX model"),
    ],
)
def test_files_that_are_no_model(data, message, tmp_path):
    with pytest.raises(LoadError, match=rf"m\.onnx: .*{message}"):
        load_bytes(data, tmp_path)


def test_a_file_cut_anywhere_is_refused(tmp_path):
    data = parse_model(SMALL).SerializeToString()
    for length in range(1, len(data)):
        with pytest.raises(LoadError, match="cut short"):
            load_bytes(data[:length], tmp_path)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("a = Neg(b) b = Abs(a) y = Neg(a)", "cycle: the Neg node that gives 'a' needs the Abs"),
        ("y = Neg(y)", "cycle"),
        ("y = If(x) <then_branch = t () => (r) { r = Neg(y) }>", "cycle: the If node"),
        ("y = Neg(x) y = Abs(x)", "two tensors are named 'y'.*Neg.*Abs"),
        ("x = Neg(x) y = Abs(x)", "two tensors are named 'x'.*an input"),
        ("y = Neg(ghost)", "'ghost' is used, but no node"),
        ("z = Neg(x)", "'y' is used, but no node"),
        ("y = Elu <alpha = 1.0, alpha = 2.0> (x)", "two attributes are named 'alpha'"),
    ],
)
def test_malformed_graphs(nodes, message):
    with pytest.raises(LoadError, match=message):
        read(parse_model(f"g (float[2] x) => (float[2] y) {{ {nodes} }}"))


@pytest.mark.parametrize("part", ["input", "initializer"])
def test_repeated_inputs_and_initializers(part):
    model = parse_model(SMALL)
    getattr(model.graph, part).append(getattr(model.graph, part)[0])
    with pytest.raises(LoadError, match=f"two {part}s are named"):
        read(model)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dims": [3], "float_data": [1, 2]}, "takes 3 values, but has 2"),
        ({"dims": [2**40], "raw_data": bytes(8)}, f"takes {2**42} bytes, but has 8"),
        ({"dims": [2], "raw_data": bytes(8000)}, "takes 8 bytes, but has 8000"),
        ({"dims": [-2]}, r"no tensor can have the shape \[-2\]"),
        ({"dims": [0, 2**62, 2**62]}, "no tensor can have the shape"),
    ],
)
def test_tensors_whose_declared_size_is_false(fields, message, tmp_path):
    model = parse_model(SMALL)
    model.graph.initializer[0].CopyFrom(TensorProto(name="w", data_type=1, **fields))
    with pytest.raises(LoadError, match=f"the tensor 'w' is invalid: .*{message}"):
        load_bytes(model.SerializeToString(), tmp_path)


def test_sparse_indices_out_of_range():
    model = parse_model(SMALL)
    parts = numpy_helper.from_array(np.float32([1]), "s"), numpy_helper.from_array(np.int64([4]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [4]))
    with pytest.raises(LoadError, match="sparse tensor 's' do not fit"):
        read(model)


@pytest.mark.parametrize("name", [b"Clip", b"high", b"alpha", b"slope", b"Twice", b"local"])
def test_a_name_that_is_not_text(name, tmp_path):
    data = parse_model(FUNCTIONS).SerializeToString()
    with pytest.raises(LoadError, match="not UTF-8"):
        load_bytes(data.replace(name, b"\xff" + name[1:]), tmp_path)


def test_a_function_that_calls_itself():
    text = f"g (float x) => (float y) {{ y = l.F(x) }} {FUNCTION} F (a) => (b) {{ b = l.F(a) }}"
    with pytest.raises(LoadError, match="'F' calls itself"):
        read(parse_model(text))


def test_functions_that_multiply_are_refused_without_expanding_them():
    text = "g (float x) => (float y) { y = l.F0(x) }" + "".join(
        f"{FUNCTION} F{n} (a) => (c) {{ b = l.F{n + 1}(a) c = l.F{n + 1}(b) }}" for n in range(30)
    )
    with pytest.raises(LoadError, match="expand to over"):
        read(parse_model(text))
