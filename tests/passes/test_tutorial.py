"""The tutorial on DynamicToStatic, and programs of our own on the same ops."""

import re
from types import SimpleNamespace

import numpy as np
import pytest

import irviz
from irviz import relay
from irviz.relay import transform
from irviz.relay.build_module import bind_params_by_name
from tests.passes import numpy_references as references
from tests.passes.helpers import op_names
from tests.support.reference import reference_path

TOPI = SimpleNamespace(
    testing=SimpleNamespace(
        one_hot=references.one_hot,
        resize2d_python=references.resize,
        resize3d_python=references.resize,
        strided_slice_python=references.strided_slice,
    )
)


def split_document(document):
    """The code, with its imports changed, and the printed output that the document shows."""
    code, shown = [], []
    for paragraph in document.split("\n\n"):
        if re.match(r"\w+：fn ", paragraph):  # noqa: RUF001
            shown.append(paragraph + "\n")
        elif not re.fullmatch(r"[\w ]*[^\x00-\x7f]", paragraph):
            code.append(paragraph)
    source = re.sub(r"(?m)^import (set_env|tvm\.topi\.testing)$", "", "\n\n".join(code))
    source = re.sub(r"(?m)^import tvm$", "import irviz as tvm", source)
    return re.sub(r"(?m)^(from|import) tvm\b", r"\1 irviz", source), "".join(shown)


def test_the_tutorial_runs_and_prints_what_it_shows(monkeypatch, capsys):
    document = reference_path("examples", "dynamic-to-static.txt").read_text(encoding="utf-8")
    source, shown = split_document(document)
    monkeypatch.setattr(irviz, "topi", TOPI, raising=False)
    exec(compile(source, "dynamic-to-static.txt", "exec"), {})
    assert shown.count("fn (%x") == 4
    assert capsys.readouterr().out.startswith(shown)


IMAGE = np.random.default_rng(0).normal(size=(1, 2, 3, 4)).astype("float32")
WIDTHS = [[0, 0], [1, 0], [0, 2], [1, 1]]
ONE, ZERO = relay.const(1.0), relay.const(0.0)


@pytest.mark.parametrize(
    ("twin", "build", "setting", "expected"),
    [
        ("reshape", relay.reshape, [4, -1], IMAGE.reshape(4, 6)),
        ("squeeze", relay.squeeze, [0], IMAGE[0]),
        ("expand_dims", relay.expand_dims, 2, IMAGE[:, :, None]),
        ("tile", relay.tile, [2, 1, 1, 3], np.tile(IMAGE, (2, 1, 1, 3))),
        ("broadcast_to", relay.broadcast_to, [5, 2, 3, 4], np.repeat(IMAGE, 5, 0)),
        ("nn.pad", relay.nn.pad, WIDTHS, np.pad(IMAGE, WIDTHS)),
        ("topk", lambda x, k: relay.topk(x, k, ret_type="values"), 2, -np.sort(-IMAGE)[..., :2]),
        ("zeros", lambda x, s: relay.zeros(s, "float32"), [2, 5], np.zeros((2, 5))),
        ("ones", lambda x, s: relay.ones(s, "float32"), [3], np.ones(3)),
        ("full", lambda x, s: relay.full(relay.max(x), s, "float32"), [2], [IMAGE.max()] * 2),
        (
            "strided_slice",
            lambda x, begin: relay.strided_slice(x, begin, [1, 2, 3, 3], [1, 1, 1, 2]),
            [0, 1, -2, 0],
            IMAGE[:, 1:, -2:, :3:2],
        ),
        (
            "one_hot",
            lambda x, depth: relay.one_hot(relay.argmax(x, axis=3), ONE, ZERO, depth, 1, "float32"),
            5,
            references.one_hot(IMAGE.argmax(3), 1, 0, 5, 1, "float32"),
        ),
        (
            "sparse_to_dense",
            lambda x, s: relay.sparse_to_dense(relay.const(1), s, relay.max(x), ZERO),
            [3],
            [0, IMAGE.max(), 0],
        ),
        (
            "image.resize2d",
            lambda x, s: relay.image.resize2d(x, s, coordinate_transformation_mode="align_corners"),
            [6, 12],
            references.resize(IMAGE, (2, 3), "NCHW", "linear", "align_corners"),
        ),
        (
            "nn.upsampling",
            lambda x, scale: relay.nn.upsampling(x, scale, scale),
            2.0,
            IMAGE.repeat(2, 2).repeat(2, 3),
        ),
        (
            "nn.upsampling3d",
            lambda x, s: relay.nn.upsampling3d(
                relay.expand_dims(x, 0), s, s, s, coordinate_transformation_mode="asymmetric"
            ),
            2.0,
            IMAGE[None].repeat(2, 2).repeat(2, 3).repeat(2, 4),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_dynamic_op_becomes_its_twin(twin, build, setting, expected):
    x = relay.var("x", shape=IMAGE.shape)
    dtype = "float32" if isinstance(setting, float) else "int32"
    parameter = relay.var("setting", shape=np.shape(setting), dtype=dtype)
    dynamic = relay.Function([x, parameter], build(x, parameter))
    assert dynamic.body.op.name == f"dyn.{twin}"
    mod = irviz.IRModule.from_expr(bind_params_by_name(dynamic, {"setting": setting}))
    static = transform.InferType()(transform.DynamicToStatic()(mod))
    assert op_names(static)[-1] == twin
    assert static["main"].ret_type.shape == np.shape(expected)
    np.testing.assert_allclose(irviz.run(static, {"x": IMAGE})[0], expected, atol=1e-5)


def test_an_if_on_any_constant_is_resolved_before_types_are_checked():
    x = relay.var("x", shape=(6,))
    mod = irviz.IRModule.from_expr(relay.If(relay.const(0.0), relay.reshape(x, (2, 3)), -x))
    assert op_names(transform.DynamicToStatic()(mod)) == ["negative"]
