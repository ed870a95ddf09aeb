import json
import os
import re

import numpy as np
import pytest

import irviz
from irviz import relay, text
from irviz.ir import Constant, Op, TensorType, post_order
from irviz.ir.equality import first_mismatch
from irviz.ir.errors import LoadError, SaveError
from tests.support.reference import DATA, reference_path, tensor

SAMPLES = DATA / "relay" / "networks"
NETWORKS = [
    "mlp", "resnet18", "mobilenet", "squeezenet", "inception_v3", "densenet121", "vgg11", "dcgan",
]  # fmt: skip


def opened(tmp_path, source, name="dump.relay"):
    (tmp_path / name).write_bytes(source.encode() if isinstance(source, str) else source)
    return irviz.load(tmp_path / name)


def constants(module):
    return [node for node in post_order(module["main"]) if isinstance(node, Constant)]


@pytest.mark.parametrize("name", NETWORKS)
def test_networks_parse_type_and_print_back(name):
    folder = reference_path("relay", "networks")
    assert relay.parse((folder / f"{name}.relay").read_text()).astext() == (
        (folder / f"{name}.typed.relay").read_text()
    )
    for path in folder.glob(f"{name}.*relay"):
        assert irviz.load(path).astext() == path.read_text()


@pytest.mark.parametrize("name", ["with_metadata", "tiny_onnx.spans", "tiny_onnx.frozen.spans"])
def test_samples_print_back_with_their_spans_and_metadata(name):
    path = SAMPLES / f"{name}.relay"
    assert irviz.load(path).astext() == path.read_text()


def test_the_metadata_gives_the_recorded_tensors():
    records = json.loads((SAMPLES / "with_metadata.constants.json").read_text())
    found = constants(irviz.load(SAMPLES / "with_metadata.relay"))
    for constant, record in zip(found, records, strict=True):
        np.testing.assert_array_equal(constant.array, tensor(record), strict=True)


def test_boxed_integers_print_as_numbers():
    module = irviz.load(SAMPLES / "boxed_ints.relay")
    assert "split(%x, indices_or_sections=[1, 4], axis=1)" in str(module)


def test_a_dump_without_header_and_metadata_opens_and_names_what_it_lacks(tmp_path):
    dump = (SAMPLES / "with_metadata.relay").read_text().split("\n", 1)[1].partition("\n#")[0]
    module = opened(tmp_path, dump)
    assert str(module).strip() == dump.strip()
    with pytest.raises(irviz.IRVizError, match=r"meta\[relay.Constant\]\[\d\] has no data"):
        irviz.run(module, {"x": np.ones((2, 3), "float32")})
    irviz.save(module, tmp_path / "again.relay")
    assert first_mismatch(irviz.load(tmp_path / "again.relay"), module) is None


def test_a_missing_weight_of_an_untyped_dump_gets_the_type_that_its_user_needs(tmp_path):
    dump = "fn (%x: Tensor[(2, 3), float32]) { nn.dense(%x, meta[relay.Constant][0], units=5) }"
    (weight,) = constants(opened(tmp_path, dump))
    assert weight.tensor.type == TensorType((5, 3))


def test_an_unknown_op_keeps_its_attributes_and_its_type(tmp_path):
    module = opened(
        tmp_path,
        "free_var %x: int8;\n%0 = qnn.mystery(%x, axis=1) /* ty=Tensor[(4), int8] */;\nabs(%0)",
    )
    assert "qnn.mystery(%x, axis=1) /* ty=Tensor[(4), int8] */" in str(module)
    assert irviz.types(module)[1] == TensorType((4,), "int8")
    with pytest.raises(irviz.IRVizError, match=r"qnn\.mystery"):
        irviz.run(module, {"x": np.int8(1)})


def test_an_ill_typed_dump_opens(tmp_path):
    module = opened(tmp_path, "def @main() -> int32 { add(1, 1f) /* ty=int32 */ }")
    assert "add(1, 1f)" in str(module)


def test_a_saved_module_reloads_equal_where_printing_rounds(tmp_path):
    x = relay.var("_x", shape=(2,))
    body = relay.nn.leaky_relu(x * relay.const(np.pi), 1 / 3) + relay.const([0.1, 0.2])
    module = irviz.IRModule.from_expr(body)
    assert first_mismatch(text.parse(module.astext()), module) is not None
    irviz.save(module, tmp_path / "m.relay")
    again = irviz.load(str(tmp_path / "m.relay"))
    assert first_mismatch(again, module) is None
    assert again["main"].params[0].name_hint == "_x"


def test_a_module_from_onnx_reloads_equal_with_its_names(tmp_path):
    module = irviz.load(SAMPLES / "tiny.onnx")
    irviz.save(module, tmp_path / "tiny.relay")
    again = irviz.load(tmp_path / "tiny.relay")
    assert first_mismatch(again, module) is None

    def sources(module):
        return [e.span and (e.span.name, e.span.tensor) for e in text.number(module).exprs]

    assert sources(again) == sources(module)
    assert text.number(again).resolve("/stem/Conv").op.name == "onnx.Conv"


@pytest.mark.parametrize("newline", ["\r\n", "\r", "\n\n"])
def test_files_as_people_save_them(tmp_path, newline):
    path = SAMPLES / "with_metadata.relay"
    source = "\ufeff" + path.read_text().replace("\n", newline)
    assert opened(tmp_path, source, "Modèle 1.RELAY").astext() == path.read_text()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.relay", b"", "it is empty"),
        ("a.relay", b'#[version = "0.0.5"]\n', "holds no function"),
        ("a.relay", b"Dear reader,", "line 1, column 1: expected an expression"),
        ("a.relay", "abs(1)".encode("utf-16"), "not UTF-8"),
        ("a.relay", "abs(1\u200b)".encode(), r"column 6: .*\(zero width space\)"),
        ("a.txt", b"abs(1)", "ends in .onnx or .relay"),
    ],
)
def test_a_file_that_is_no_model_is_named(tmp_path, name, content, message):
    with pytest.raises(LoadError, match=message) as caught:
        opened(tmp_path, content, name)
    assert name in str(caught.value)


def test_what_is_not_a_file_is_named(tmp_path):
    for source, message in [
        (tmp_path / "gone.onnx", "no such file"),
        (tmp_path, "is a folder"),
        (b"bytes", "got bytes"),
        ("https://example.invalid/m.onnx", "downloads nothing"),
        ("def @main() {\n 1 }", "relay.parse"),
    ]:
        with pytest.raises(LoadError, match=message):
            irviz.load(source)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path = tmp_path / "m.relay"
    path.write_text("old")
    with pytest.raises(SaveError, match="has no text form"):
        irviz.save(Op("f")(what=object()), path)
    assert path.read_text() == "old"
    assert os.listdir(tmp_path) == ["m.relay"]


def test_a_save_that_cannot_be_done_says_why(tmp_path):
    (tmp_path / "folder.relay").mkdir()
    for item, name, message in [
        (relay.const(1), "m.doc", "must end in one of .onnx, .relay"),
        (relay.const(1), "gone/m.relay", "no folder"),
        (relay.const(1), "folder.relay", "is a folder"),
        (relay.const(1), "m\0.relay", "null character"),
        (3, "m.relay", "holds a module"),
    ]:
        with pytest.raises(SaveError, match=message):
            irviz.save(item, tmp_path / name)


@pytest.mark.parametrize("suffix", ["relay", "onnx"])
def test_functions_that_share_a_parameter_keep_their_meaning(suffix, tmp_path):
    x = relay.var("x", shape=())
    square = x * x
    function = relay.Function([x], square + relay.Function([x], square)(relay.const(5.0)))
    irviz.save(function, tmp_path / f"m.{suffix}")
    assert irviz.run(irviz.load(tmp_path / f"m.{suffix}"), {"x": np.float32(2)})[0] == 4 + 25


@pytest.mark.parametrize(
    "change",
    [
        lambda source: source.replace(" ", "\N{NO-BREAK SPACE}"),
        lambda source: re.sub(r"def|%\d+", "\x1b[1;32m\\g<0>\x1b[0m", source),
    ],
    ids=["no-break spaces", "colour codes"],
)
def test_text_copied_from_a_web_page_or_a_terminal(change, tmp_path):
    source = (SAMPLES / "tiny_onnx.spans.relay").read_text()
    assert opened(tmp_path, change(source)).astext() == source


def test_an_accent_may_be_a_character_of_its_own(tmp_path):
    name = "entre\N{COMBINING ACUTE ACCENT}e"
    assert opened(tmp_path, f"fn (%{name}: int8) {{ %{name} }}")["main"].body.name_hint == name


def test_an_option_of_another_format_is_named(tmp_path):
    with pytest.raises(TypeError, match=r"\.dot has no option 'external_data': it has .*function"):
        irviz.save(relay.const(1), tmp_path / "m.dot", external_data=True)
