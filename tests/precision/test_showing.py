import json
from xml.etree import ElementTree

import pytest

import irviz
from irviz.view.repair_summary import plot, summary
from irviz.view.scene import make_scene
from tests.precision.models import norm_feed, norm_model

NAME = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def result():
    model = norm_model()
    model.graph.node[1].name = NAME
    return irviz.repair(model, "float16", norm_feed(100))


def test_the_table_ends_in_the_error_and_the_size(result):
    headline, _, nothing, *kept, note = str(result).splitlines()
    assert headline.startswith("Mended. With 3 of 5 float16 nodes kept precise")
    assert nothing.split() == ["nothing", "100%", "512", "B", "(50%)"]
    assert len(kept) == 3 and f"{result.error * 100:.3g}%" in kept[-1] and "1 feed" in note
    assert json.loads(json.dumps(result.to_json(), allow_nan=False))["nodes"] == result.nodes


def test_the_plot_falls_below_the_goal_at_the_last_step(result):
    svg = ElementTree.fromstring(plot(result))
    (goal,) = (float(line.get("y1")) for line in svg if line.get("class") == "iv-goal")
    heights = [float(each.get("cy")) for each in svg if each.tag.endswith("circle")]
    assert [height > goal for height in heights] == [False, False, False, True]


def test_names_stay_text(result):
    assert "&lt;script&gt;" in summary(result) and NAME not in summary(result)


def test_the_graph_is_coloured_by_sensitivity(result):
    scene = make_scene(result)
    (overlay,), exprs = scene.overlays, scene.subjects[0].exprs
    names = [exprs[id_].span.name for id_ in overlay["ids"]]
    assert dict(zip(names, map(float, overlay["values"]), strict=True)) == result.sensitivity
    assert [exprs[match["root"]].span.name for match in scene.highlight["matches"]] == result.nodes
