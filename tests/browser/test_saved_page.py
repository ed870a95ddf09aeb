"""The explorer in an HTML file, with no server behind it."""

import subprocess
import sys
from functools import reduce

import jax
import numpy as np
import onnx
import pytest
from playwright.sync_api import expect

import irviz
from irviz import relay
from tests.browser.jupyter import Explorer
from tests.support.onnx_models import parse_model
from tests.view.models import HOSTILE_NAME, image, reference, small_cnn

pytestmark = pytest.mark.browser


@pytest.fixture
def saved(new_page, tmp_path):
    """Saves something and opens the file. It must ask for nothing else."""
    page, path, requests = new_page(), tmp_path / "saved.html", []
    page.on("request", lambda request: requests.append(request.url))

    def save_and_open(item, **options):
        irviz.save(item, path, **options)
        page.goto(path.as_uri())
        return Explorer(page.locator(".irviz"))

    yield save_and_open
    assert page.evaluate("window.hacked") is None
    page.close()
    assert {url for url in requests if not url.startswith("blob:")} == {path.as_uri()}


def test_a_page_has_the_graph_and_the_chosen_values(saved):
    model, feed = small_cnn(last_name=HOSTILE_NAME), {"image": image()}
    explorer = saved(model, inputs=feed, previews=["active"])
    explorer.click(1)
    expect(explorer.picture).to_be_visible()
    shown = float(explorer.statistic("max").text_content())
    assert shown == pytest.approx(reference(model, feed, "active").max(), rel=1e-3)
    expect(explorer.button("Copy code")).to_be_visible()
    expect(explorer.button("Extract")).to_have_count(0)

    explorer.go_to("broken")
    expect(explorer.inspector).to_contain_text(HOSTILE_NAME)
    expect(explorer.value).to_contain_text("holds values only for %1.")

    before, mouse = explorer.node(12).bounding_box(), explorer.page.mouse
    mouse.move(40, 500)
    mouse.down()
    mouse.move(90, 500, steps=4)
    mouse.up()
    assert explorer.node(12).bounding_box()["x"] > before["x"] + 30


def test_a_page_shows_a_diff(saved):
    diff = irviz.diff(irviz.load(small_cnn()), irviz.load(small_cnn(axis=0)))
    explorer = saved(diff, previews=["scores"])
    explorer.page.keyboard.type("/scores\n")
    expect(explorer.root.locator('[data-diff="changed"][data-expr-id]')).to_contain_text("Softmax")
    expect(explorer.value).to_contain_text("sample inputs")
    expect(explorer.statistic("min")).to_have_text("1")


def test_a_page_follows_the_system_theme(saved):
    explorer = saved(small_cnn())
    expect(explorer.root).to_have_css("background-color", "rgb(255, 255, 255)")
    explorer.page.emulate_media(color_scheme="dark")
    expect(explorer.root).to_have_css("background-color", "rgb(33, 33, 33)")


def test_pages_name_their_files_and_a_missing_one(saved, tmp_path):
    old, new = tmp_path / "old.onnx", tmp_path / "new.onnx"
    onnx.save(small_cnn(), old)
    onnx.save(small_cnn(), new, save_as_external_data=True, location="new.data")
    expect(saved(irviz.diff(irviz.load(old), irviz.load(new))).page).to_have_title(
        "Diff of old.onnx and new.onnx · irviz"
    )
    compared = saved(irviz.compare(old, new, {"image": image()}))
    expect(compared.inspector).to_contain_text("Comparison of new.onnx with old.onnx")
    (tmp_path / "new.data").unlink()
    with pytest.warns(UserWarning, match="cannot run"):
        explorer = saved(new)
    expect(explorer.page).to_have_title("new.onnx · irviz")
    expect(explorer.root.get_by_role("note")).to_contain_text("new.data")


def test_the_command_line_shows_a_function_on_the_inputs_given(new_page, tmp_path):
    functions = (
        f"def @{op}(%x: Tensor[(1), float32]) {{ abs({op}(%x)) }}" for op in ("sin", "exp")
    )
    (tmp_path / "two.relay").write_text("\n".join(functions))
    np.savez(tmp_path / "feed.npz", x=np.array([-2], "float32"))
    options = "view two.relay --function sin --inputs feed.npz --previews 0 -o two.html --no-open"
    subprocess.run([sys.executable, "-m", "irviz", *options.split()], cwd=tmp_path, check=True)
    with new_page() as page:
        page.goto((tmp_path / "two.html").as_uri())
        explorer = Explorer(page.locator(".irviz"))
        page.keyboard.type("/%0\n")
        expect(explorer.value.get_by_role("listitem")).to_contain_text(f"{np.sin(-2):.6f}")


def test_a_part_of_a_scope_has_its_own_totals_beside_the_wholes(saved):
    ops = " ".join(f"v{at + 1} = Abs(v{at})" for at in range(7))
    model = parse_model(f"g (float[2] v0) => (v7) {{ {ops} }}")
    for at, (node, scope) in enumerate(zip(model.graph.node, "aaabbaa", strict=True)):
        node.name = f"/{scope}/Abs_{at}"
    explorer = saved(model)
    explorer.root.get_by_text("part 2 of 2").click()
    expect(explorer.inspector).to_contain_text("Part 2 of 2 of a scope/aNodes2")
    expect(explorer.section("The whole scope")).to_contain_text("Nodes5")


@pytest.mark.parametrize("side", [3, 6])
def test_numbers_keep_to_one_line_inside_their_cells(saved, side):
    values = -np.random.default_rng(0).lognormal(0, 9, (side, side))
    x = relay.var("x", shape=values.shape, dtype="float64")
    explorer = saved(relay.copy(x), inputs={"x": values})
    explorer.page.set_viewport_size({"width": 720, "height": 700})
    explorer.page.keyboard.press("End")
    expect(explorer.picture).to_be_in_viewport(ratio=1)
    cells = explorer.picture.locator("span")
    expect(cells).to_have_count(values.size)
    room = cells.evaluate_all(
        """cells => cells.map((cell) => {
            const text = new Range();
            text.selectNodeContents(cell);
            const { width, height } = text.getBoundingClientRect();
            return [cell.clientWidth - width, height];
        })"""
    )
    assert all(spare >= 4 and height < 16 for spare, height in room), room


def test_the_minimap_gives_way_to_a_node(saved):
    explorer = saved(reduce(lambda body, _: relay.sin(body), range(60), relay.var("x", shape=(2,))))
    minimap, keyboard = explorer.root.locator(".irviz-graph-minimap"), explorer.page.keyboard
    expect(minimap).to_be_in_viewport(ratio=1)
    keyboard.type("/%30\n")
    keyboard.press("Escape")
    expect(explorer.node(30)).to_be_in_viewport()
    corner = minimap.bounding_box()
    while (node := explorer.node(30).bounding_box())["x"] + node["width"] < corner["x"]:
        keyboard.press("Shift+ArrowLeft")
        explorer.page.evaluate("new Promise(requestAnimationFrame)")
    expect(minimap).not_to_be_in_viewport(ratio=0.3)


def test_an_overlay_stays_logarithmic_with_zero_and_infinity_at_its_ends(saved):
    explorer = saved(small_cnn(), overlay={0: 0, 1: 1e-5, 2: 0.1, 3: np.inf})
    expect(explorer.legend).to_contain_text("≤ 1e-5log≥ 0.1")
    explorer.button("Go to largest").press("Enter")
    expect(explorer.inspector).to_contain_text("/block/Tanh")


@pytest.mark.parametrize(
    ("last", "said"), [(relay.tanh, "first divergence"), (relay.exp, "No div")]
)
def test_the_picture_of_a_long_comparison_fits_a_slide(new_page, tmp_path, last, said):
    start = reduce(lambda body, _: relay.sin(body), range(60), relay.var("x", shape=(2,)))
    irviz.save(irviz.compare(relay.exp(start), last(start), {"x": [1, 2]}), tmp_path / "slide.svg")
    with new_page() as page:
        page.goto((tmp_path / "slide.svg").as_uri())
        picture = page.locator("svg")
        for text in (said, "%60", "within tolerance"):
            expect(picture).to_contain_text(text)
        assert picture.bounding_box()["height"] < 1400


def test_a_capture_opens_folded_by_its_scopes(saved):
    def layers(x):
        for at in range(4):
            with jax.named_scope(f"layer{at}"):
                x = jax.lax.sin(jax.lax.exp(jax.lax.cos(jax.lax.abs(x))))
        return x

    explorer = saved(irviz.capture(layers, np.ones(2, "float32")))
    expect(explorer.root.locator("[data-kind=folded]")).to_have_count(4)
    explorer.page.keyboard.type("/%5\n")
    expect(explorer.node(5)).to_contain_text("cos")
