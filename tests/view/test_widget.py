import copy
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest

import irviz
from irviz import relay
from tests.view.models import image, small_cnn


def two_inputs():
    return relay.var("a", shape=(2,)) + relay.var("b", shape=(2,))


def changes(widget, name):
    seen = []
    widget.observe(lambda change: seen.append(change.new), name)
    return seen


def test_selection_takes_ids_and_names_and_holds_ids():
    widget = irviz.show(small_cnn())
    seen = changes(widget, "selection")
    widget.selection = ["/stem/Relu", np.int64(0)]
    assert seen == [widget.selection] == [[1, 0]]
    with pytest.raises(irviz.IRVizError, match="from 0 to"):
        widget.selection = [999]
    with pytest.raises(irviz.IRVizError, match="list"):
        widget.selection = 1
    assert widget.selection == [1, 0]


def test_inputs_are_read_only_copies():
    mine = image()
    widget = irviz.show(small_cnn(), inputs={"image": mine})
    mine[:] = 0
    np.testing.assert_array_equal(widget.inputs["image"], image())
    with pytest.raises(ValueError, match="read-only"):
        widget.inputs["image"][0] = 1
    assert type(copy.deepcopy(widget.inputs)) is dict


def test_every_way_to_change_the_inputs_is_observed():
    widget = irviz.show(two_inputs(), inputs={"a": [1, 2], "b": [3, 4]})
    seen, held = changes(widget, "inputs"), widget.inputs
    held["a"] = [5, 6]
    held.update(b=[7, 8])
    assert [widget.inputs[name].tolist() for name in "ab"] == [[5, 6], [7, 8]]
    assert held["b"].tolist() == [7, 8]
    assert len(seen) == 2
    widget.inputs = {}
    assert seen[-1] == {}


def test_wrong_inputs_raise_and_change_nothing():
    widget = irviz.show(two_inputs(), inputs={"a": [1, 2], "b": [3, 4]})
    with pytest.raises(irviz.IRVizError, match="'a'"):
        widget.inputs["a"] = [1, 2, 3]
    with pytest.raises(irviz.IRVizError, match="missing input"):
        del widget.inputs["b"]
    assert [widget.inputs[name].tolist() for name in "ab"] == [[1, 2], [3, 4]]


def test_it_shows_a_snapshot():
    mod = irviz.IRModule.from_expr(two_inputs())
    widget = irviz.show(mod)
    mod["main"] = relay.Function([], relay.const(1))
    assert "add(%a, %b)" in repr(widget)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"function": "other"}, "no function @other"),
        ({"inputs": {"picture": image()}}, "no input called 'picture'"),
        ({"overlay": {"logit": 1}}, "logits"),
        ({"overlay": {0: "much"}}, "needs a number"),
        ({"overlay": [1, 2]}, "dict"),
        ({"highlight": "Conv"}, "pattern"),
    ],
)
def test_wrong_options_are_explained(options, words):
    with pytest.raises(irviz.IRVizError, match=words):
        irviz.show(small_cnn(), **options)


def test_a_saved_notebook_gets_the_start_of_the_text():
    chain = relay.var("x", shape=(2,))
    for _ in range(3000):
        chain = relay.negative(chain)
    data, _ = irviz.show(chain)._repr_mimebundle_()
    assert "%0 = negative(%x)" in data["text/plain"]
    assert data["text/plain"].endswith("more lines")
    assert len(str(data)) < 15_000


def test_a_saved_notebook_gets_a_picture_in_which_names_stay_text():
    x = relay.var("<b>&\x01", shape=(2,))
    comparison = irviz.compare(relay.exp(relay.tanh(x)), relay.exp(relay.sin(x)))
    data, _ = irviz.show(comparison)._repr_mimebundle_()
    texts = list(ElementTree.fromstring(data["image/svg+xml"]).itertext())
    assert {"%2 <b>& ", "%0 sin", "%1 exp"} <= set(texts)
    assert any(text.startswith("First divergence at %0") for text in texts)


def test_showing_a_file_does_not_import_jax(tmp_path):
    onnx.save(small_cnn(), tmp_path / "model.onnx")
    code = "import sys, irviz; irviz.show('model.onnx'); assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
