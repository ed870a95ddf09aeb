"""Traces and comparisons: the timeline, its diffs, and the way to the first divergence."""

import re
import struct
from functools import reduce
from itertools import combinations

import numpy as np
import onnx
import pytest
from playwright.sync_api import expect

import irviz
from irviz import relay
from irviz.ir.rewriting import transform
from tests.browser.jupyter import Explorer
from tests.support.onnx_models import parse_model
from tests.view.debugged import add_identity, buggy_trace, cnn, doubling_loop, give_up, with_sigmoid
from tests.view.models import image, reference
from tests.view.test_truthful import SELECTING

pytestmark = pytest.mark.browser

FEED = {"image": image()}


class Debugger(Explorer):
    def __init__(self, root):
        super().__init__(root)
        self.passes = root.get_by_role("navigation", name="Passes")
        self.current = self.passes.locator("[aria-current]")
        self.verdict = root.get_by_role("region", name="Numbers")
        self.selected = root.locator("[data-expr-id][data-selected]")

    def step_to(self, name):
        self.passes.get_by_role("button", name=re.compile(f"^{name}")).click()
        self.wait_for(name)

    def wait_for(self, name):
        expect(self.current).to_contain_text(name)
        self.settle()

    def settle(self):
        """Wait for the layout, then for two frames in a row that look the same."""
        expect(self.root.locator("[aria-busy=true]")).to_have_count(0)
        last = None
        while (now := self.centres()) != last:
            last = now

    def centres(self):
        """Where each box's title is after the next frame, by ID."""
        return self.root.evaluate(
            """async (root) => {
                for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
                const pane = root.querySelector(".iv-graph-pane").getBoundingClientRect();
                const heads = root.querySelectorAll("[data-node] > [data-expr-id]:first-child");
                return Object.fromEntries([...heads].flatMap((head) => {
                    const { x, y, width } = head.getBoundingClientRect();
                    const at = [x + width / 2 - pane.x, y - pane.y];
                    const inView = Math.min(...at, pane.width - at[0], pane.height - at[1]) > 0;
                    return inView ? [[head.dataset.exprId, at]] : [];
                }));
            }"""
        )


@pytest.fixture
def saved(new_page, tmp_path):
    page = new_page()

    def save_and_open(item, **options):
        irviz.save(item, tmp_path / "saved.html", **options)
        page.goto((tmp_path / "saved.html").as_uri())
        return Debugger(page.locator(".irviz"))

    yield save_and_open
    page.close()


def test_a_trace_leads_to_the_faulty_pass_and_its_reproducer(notebook, server):
    onnx.save(cnn(), server.root / "sound.onnx")
    onnx.save(with_sigmoid(), server.root / "faulty.onnx")
    cell = notebook.run(
        "def harmless(mod): return mod\n"
        "def harmful(mod): return irviz.load('faulty.onnx')\n"
        "w = irviz.show(irviz.trace('sound.onnx', [harmless, harmful, harmless]))\nw"
    )
    view = Debugger(cell.locator(".irviz"))
    view.button("Check the numbers").click()
    view.verdict.get_by_role("button", name="Use samples").click()
    expect(view.verdict).to_contain_text("in harmful, at %3 onnx.Sigmoid")
    expect(view.current).to_contain_text("harmful")
    expect(view.selected).to_have_attribute("data-diff", "changed")
    expect(view.picture).to_be_visible()
    expect(view.verdict.locator(".iv-report")).to_have_css("padding-left", "10px")

    view.button("Save reproducer…").click()
    view.root.get_by_label("Folder").fill("fault")
    view.button("Write").click()
    expect(view.verdict).to_contain_text("Saved.")
    saved_ops = [node.op_type for node in onnx.load(server.root / "fault/after.onnx").graph.node]
    assert saved_ops == ["Sigmoid"]
    assert notebook.value("[w.step, w.selection]") == [1, [3]]

    second = Debugger(notebook.run("w").locator(".irviz"))
    expect(second.current).to_contain_text("harmful")
    second.step_to("input")
    expect(view.current).to_contain_text("input")
    assert notebook.value("[w.step, w.selection]") == [None, [3]]

    notebook.run("w.inputs = feed")
    expect(view.button("Check the numbers")).to_be_visible()


def test_the_timeline_steps_through_diffs_and_keeps_the_selection(saved):
    view = saved(buggy_trace())
    expect(view.current).to_contain_text(re.compile(r"give_up.*ms.*failed"))
    expect(view.section("This pass failed")).to_contain_text("ValueError: <b>no layout</b> fits")

    view.step_to("input")
    view.go_to("squashed")
    expect(view.selected).to_have_attribute("data-expr-id", "3")
    view.settle()
    place = view.centres()["3"]
    view.current.press(".")
    view.wait_for("add_identity")
    expect(view.current).to_contain_text("+1")
    expect(view.selected).to_have_attribute("data-expr-id", "4")
    assert view.centres()["4"] == pytest.approx(place, abs=1)

    view.current.press("ArrowRight")
    expect(view.selected).to_have_attribute("data-diff", "changed")
    expect(view.section("Changes")).to_contain_text(re.compile("Tanh.*Sigmoid"))
    view.button("Before").click()
    expect(view.selected).to_contain_text("Tanh")
    view.button("Merged").click()
    history = view.section("History").get_by_role("button")
    expect(history).to_have_text(
        ["input%3", "add_identity%4", "wrong_activation~ changed%4", "give_up%4"]
    )

    history.nth(1).click()
    view.wait_for("add_identity")
    view.go_to("Identity")
    expect(view.selected).to_have_attribute("data-diff", "added")
    view.step_to("input")
    expect(view.selected).to_have_count(0)
    view.step_to("wrong_activation")
    expect(view.selected).to_contain_text("Identity")

    view.button("Check the numbers").click()
    expect(view.verdict).to_contain_text("saved without inputs")


def test_a_pass_that_changes_one_node_leaves_the_other_boxes_in_place(saved):
    x = relay.var("x", shape=(4, 4))
    left, middle, right = relay.exp(x), relay.tanh(x), relay.negative(x)
    sides = relay.abs(left) * relay.sigmoid(middle), relay.erf(middle) - relay.cos(right)
    body = relay.sin(sides[0] + sides[1]) + left

    def widen_one_box(mod):
        def visit(_, new):
            is_tanh = str(getattr(new, "op", "")) == "tanh"
            return relay.nn.leaky_relu(*new.args, alpha=0.125) if is_tanh else new

        mod["main"] = transform(mod["main"], visit)
        return mod

    trace = irviz.trace(body, [widen_one_box])
    ((changed, _),) = trace.steps[0].diff.changed
    view = saved(trace)
    view.step_to("input")
    before, old_box = view.centres(), view.box(changed).bounding_box()
    view.step_to("widen_one_box")
    expect(view.node(changed)).to_contain_text("leaky_relu")
    after, new_box = view.centres(), view.box(changed).bounding_box()

    others = [id_ for id_ in before if id_ != str(changed)]
    assert len(others) == 12
    moves = np.array([np.subtract(after[id_], before[id_]) for id_ in others])
    # The changed box now names both ops. The others make that much room for it, and no more.
    growth = [new_box[side] - old_box[side] for side in ("width", "height")]
    np.testing.assert_array_less(np.abs(moves).max(axis=0), np.add(growth, 2))
    for one, other in combinations(others, 2):
        old, new = (np.subtract(places[one], places[other]) for places in (before, after))
        axis = 0 if abs(old[1]) < 10 else 1
        assert np.sign(old[axis]) == np.sign(new[axis]), (one, other)


def test_a_saved_comparison_jumps_to_the_first_divergence(saved):
    view = saved(irviz.compare(cnn(), with_sigmoid(), FEED))
    old, new = (reference(model, FEED, "squashed") for model in (cnn(), with_sigmoid()))
    view.button("Go to it").click()
    expect(view.selected).to_contain_text("Sigmoid")
    made = view.section("Error").locator('[data-part="made"] [data-metric="absolute"]')
    assert float(made.text_content()) == pytest.approx(np.abs(new - old).max(), rel=1e-2)
    for choice, tensor in {
        "Difference made here": new - old,
        "Reference": old,
        "This": new,
    }.items():
        view.button(choice).click()
        expect(view.statistic("min")).to_contain_text(f"{tensor.min():.6f}"[:4])

    def label(id_):
        return view.box(id_).locator(".irviz-graph-tag")

    relative = np.linalg.norm(new - old) / np.linalg.norm(old)
    assert float(label(3).text_content()) == pytest.approx(relative, rel=1e-2)
    expect(view.legend).to_contain_text("log")
    expect(view.node(4)).to_be_visible()
    expect(label(4)).to_have_count(0)
    view.button("Total").click()
    expect(label(4)).to_be_visible()


def test_a_slide_finds_the_fault_and_says_what_the_screen_says(saved):
    x = relay.var("x", shape=(4,))
    start = reduce(lambda body, _: relay.sin(body), range(40), x)
    view = saved(irviz.compare(relay.exp(start), relay.tanh(start), {"x": np.ones(4, "float32")}))
    expect(view.node(40)).to_have_count(0)
    view.page.evaluate(
        """() => {
            const { prototype } = CanvasRenderingContext2D, { fillText } = prototype;
            window.written = [];
            prototype.fillText = function (text, x, y, ...rest) {
                const at = this.getTransform().transformPoint({ x, y });
                if (this.canvas.width === 3840 && at.y > 0 && at.y < 2160) written.push(text);
                fillText.call(this, text, x, y, ...rest);
            };
        }"""
    )
    with view.page.expect_download() as download:
        view.page.keyboard.press("s")
    assert struct.unpack(">II", download.value.path().read_bytes()[16:24]) == (3840, 2160)
    value = reduce(lambda each, _: np.sin(each), range(40), 1.0)
    error = f"{1 - np.tanh(value) / np.exp(value):.3g}"
    written = view.page.evaluate("written")
    assert {"First divergence", "%40 tanh", error, "Error, relative, made here"} <= set(written)
    assert any("41 of 41 tensors had a counterpart" in text for text in written)


def test_the_difference_is_the_one_that_it_is_called(saved):
    view = saved(irviz.compare(cnn(), with_sigmoid(), FEED), previews=["residual"])
    old, new = (reference(model, FEED, "residual") for model in (cnn(), with_sigmoid()))
    view.page.keyboard.type("/residual\n")
    expect(view.button("Difference made here")).to_have_attribute("aria-pressed", "true")
    expect(view.statistic("zeros")).to_have_text("100%")
    view.root.get_by_role("radio", name="Total").press("Space")
    expect(view.button("Total difference")).to_have_attribute("aria-pressed", "true")
    expect(view.statistic("max")).to_contain_text(f"{(new - old).max():.4g}")
    view.go_to(0)
    expect(view.value).to_contain_text("holds values only for %4 and %3.")


def test_a_narrow_comparison_leaves_room_for_the_graph_and_the_value(saved):
    view = saved(irviz.compare(cnn(), with_sigmoid(), FEED))
    view.page.set_viewport_size({"width": 400, "height": 610})
    expect(view.button("Go to it")).to_be_in_viewport(ratio=1)
    view.page.keyboard.press("j")
    expect(view.picture).to_be_in_viewport(ratio=0.5)
    assert view.legend.bounding_box()["height"] < 40
    view.legend.hover()
    expect(view.button("Relative")).to_be_visible()


def test_a_saved_trace_can_say_that_all_is_well(saved):
    view = saved(irviz.trace(cnn(), [add_identity]), inputs=FEED)
    view.current.press("j")
    expect(view.verdict).to_contain_text("No divergence")


def test_a_finding_opens_on_its_node(saved):
    x = relay.var("x", shape=(2,))
    view = saved(irviz.find_nan(relay.exp(relay.sqrt(relay.tanh(x))), {"x": [-1.0, 1.0]}))
    expect(view.verdict).to_contain_text("NaN in 1 of 2")
    expect(view.selected).to_have_attribute("data-expr-id", "1")


def test_a_diff_tells_of_outputs_that_traded_names(saved):
    text = '<opset_import: ["": 18]> g (float[4] x) => ({0}, {1}) {{ {0} = Relu(x) {1} = Exp(x) }}'
    models = [irviz.load(onnx.parser.parse_model(text.format(*names))) for names in ("ab", "ba")]
    view = saved(irviz.diff(*models))
    expect(view.root.get_by_role("note")).to_contain_text("the output 'a' is now what 'b' was")
    expect(view.root).not_to_contain_text("No differences")


def test_a_fault_in_a_loop_opens_on_its_node_and_trip(saved):
    feed = {"x": np.array([1, 3], "float32")}
    view = saved(irviz.compare(doubling_loop(1000), doubling_loop(20), feed))
    expect(view.verdict).to_contain_text(re.compile("logic.*onnx.Min.*on trip 2.*y off by"))
    expect(view.selected).to_contain_text("Min")
    numbers, trip = view.value.get_by_role("listitem"), view.value.get_by_role("slider")
    expect(numbers).to_have_text(["0.0", "-4.0"])
    trip.press("ArrowRight")
    expect(numbers).to_have_text(["0.0", "-28.0"])
    trip.press("j")
    expect(trip).to_have_value("2")


def test_what_was_not_checked_is_never_green(saved):
    view = saved(irviz.trace(cnn(), [add_identity, give_up]), inputs=FEED)
    view.current.press("j")
    expect(view.verdict).to_contain_text(re.compile("No verdict.*ValueError.*scores not checked"))
    expect(view.verdict).to_have_attribute("data-outcome", "unchecked")

    model = parse_model("""g (float x, bool c) => (float y) {
        y = If(c) <then_branch = t () => (a) { a = Neg(x) },
                   else_branch = e () => (b) { b = Exp(x) }> }""")
    view = saved(irviz.compare(model, model, {"x": 1.0, "c": True}))
    expect(view.verdict).to_contain_text(re.compile("Partly checked.*y equal.*never ran"))
    expect(view.verdict).to_have_attribute("data-outcome", "unchecked")


def test_a_diff_leaves_no_change_out_of_reach(saved):
    x = relay.var("x", shape=(8,))
    one, two = (relay.const(np.full(8, value, "float32")) for value in (1, 2))
    versions = [relay.abs(relay.exp(x * one)), relay.abs(x * one), relay.abs(x * two)]
    first, *rest = map(irviz.IRModule.from_expr, versions)
    view = saved(irviz.trace(first, [lambda mod, new=new: new for new in rest]))
    view.page.keyboard.type("/%1\n")
    expect(view.selected).to_contain_text("abs")
    view.page.keyboard.press("Enter")
    expect(view.selected).to_contain_text(re.compile("old %1.*exp"))
    view.root.get_by_role("button", name="1 removed").click()
    view.page.keyboard.type(".t")
    expect(view.root.locator(".iv-line[data-mark='+']")).to_contain_text("multiply")
    view.page.keyboard.press("n")
    expect(view.inspector.locator("header")).to_contain_text("changed")


def test_the_legend_says_what_a_cost_leaves_out(saved):
    view = saved(parse_model(SELECTING))
    view.page.keyboard.type("oF")
    expect(view.legend).to_contain_text("Left out: cost unknown 1")
    view = saved(parse_model(SELECTING), inputs={"x": [1.0, 2.0], "keep": [True, False]})
    view.page.keyboard.type("oF")
    expect(view.box(1)).to_contain_text("1 FLOP")
