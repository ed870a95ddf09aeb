"""The explorer in an HTML file, with no server behind it."""

import pytest
from playwright.sync_api import expect

import irviz
from tests.browser.jupyter import Explorer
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
    assert [url for url in requests if not url.startswith("blob:")] == [path.as_uri()]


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
