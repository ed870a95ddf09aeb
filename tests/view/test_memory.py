"""All explorers keep their values within one budget."""

import gc
import weakref

import numpy as np

import irviz
from irviz import relay
from irviz.view import memory
from tests.view.test_handler import Page

SIZE = 4 * 1000


def chain():
    body = relay.var("x", shape=(1000,))
    for _ in range(10):
        body = relay.negative(body)
    return irviz.IRModule.from_expr(body)


def computed(module, fill):
    page = Page(module, inputs={"x": np.full(1000, fill, "float32")})
    assert page.ask("preview", row=9)["statistics"]["mean"] == fill
    return page, page.handler.evaluation.values(page.scene.subjects[0])


def test_explorers_share_one_budget_and_equal_inputs(monkeypatch):
    monkeypatch.setattr(memory, "BUDGET", 15 * SIZE)
    module = chain()
    (one, first), (twin, same) = computed(module, 1), computed(module, 1)
    assert same is first and first.held_bytes == 10 * SIZE
    assert one.handler.evaluation.inputs["x"] is twin.handler.evaluation.inputs["x"]
    _, second = computed(module, 2)
    assert (first.held_bytes, second.held_bytes) == (5 * SIZE, 10 * SIZE)


def test_an_explorer_whose_view_is_gone_gives_its_values_up_and_can_compute_again():
    page, values = computed(chain(), 3)
    values = weakref.ref(values)
    page.handler.handle({"type": "release"})
    assert page.ask("preview", row=8)["statistics"]["mean"] == -3
    gc.collect()
    assert values() is None
