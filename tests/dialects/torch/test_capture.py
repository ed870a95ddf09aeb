"""A capture computes what the eager run did, and leaves the model alone."""

import copy
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import irviz
from irviz.ir import Call, Constant, post_order
from irviz.ir.errors import RunError, UnsupportedError
from tests.dialects.torch import nets
from tests.dialects.torch.nets import Lambda, net

X, OTHER = torch.randn(2, 4, 6, generator=torch.Generator().manual_seed(0))


def through_a_slice(x):
    y = x * 2
    row = y[1]
    y[:, ::2] += 1
    y.t()[1].mul_(3)
    return y, row


def into_an_empty_tensor(x):
    y = torch.empty(4, 6)
    for row in range(4):
        y[row] = x[3 - row]
    return y


def onto_the_input(x):
    before = x + 0
    x.view(-1)[3:9].zero_()
    x.data.add_(1)
    return before, x.unsqueeze_(0)


def with_out(x):
    y = torch.zeros(4, 6)
    torch.add(x, 1, out=y)
    y[x > 0] = -1
    return torch.cat(y.split(2, 1)[::-1], 0), *y.topk(2)


FUNCTIONS = {
    "through a slice": through_a_slice,
    "into an empty tensor": into_an_empty_tensor,
    "onto the input": onto_the_input,
    "with out": with_out,
    "bfloat16": lambda x: (x.bfloat16() * 3).float(),
    "complex": lambda x: (torch.fft.fft(x).conj() * 1j).real,
    "index": lambda x: x[:, torch.tensor([2, 0])] + torch.einsum("ij,kj->ik", x, x)[:, :2],
}


def assert_gives(outputs, expected):
    expected = expected if isinstance(expected, tuple) else (expected,)
    for output, tensor in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(output, tensor.detach().numpy(), 1e-5, 1e-6, strict=True)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_it_replays_writes_and_views_on_any_input(name):
    function, x = FUNCTIONS[name], X.clone()
    mod = irviz.capture(Lambda(function), x)
    assert torch.equal(x, X)
    irviz.verify(mod)
    assert_gives(irviz.run(mod), function(X.clone()))
    assert_gives(irviz.run(mod, {"x": OTHER}), function(OTHER.clone()))


BAKING = {
    "branch": lambda x: x + 1 if x[0, 0] < 0 else x - 1,
    "item": lambda x: x / x.max().item(),
    "tolist": lambda x: x * sum(x[0].tolist()),
    "numpy": lambda x: x + torch.from_numpy(np.sin(x.numpy())),
    "list": lambda x: torch.tensor([x[0, 0], x[0, 1]]),
    "equal": lambda x: x * 2 if torch.equal(x, X) else x,
    "count": lambda x: torch.ones(len(x[x > 1])),
    "where": lambda x: x * len(torch.where(x > 1)[0]),
    "unique": lambda x: x * len((x * 9).relu().long().unique()),
    "arange": lambda x: torch.arange((x > 1).sum()),
}


@pytest.mark.parametrize("name", BAKING)
def test_what_python_read_is_never_replayed_on_other_inputs(name):
    mod = irviz.capture(Lambda(BAKING[name]), X)
    assert_gives(irviz.run(mod), BAKING[name](X))
    with pytest.raises(RunError, match=rf'recorded path may not hold.*"{name}": lambda'):
        irviz.run(mod, {"x": -X})


def test_a_branch_that_holds_is_replayed_and_a_piece_keeps_its_guard():
    mod = irviz.capture(Lambda(BAKING["branch"]), X)
    assert_gives(irviz.run(mod, {"x": X * 2}), BAKING["branch"](X * 2))
    piece = irviz.extract(mod, irviz.text.number(mod).ids[mod["main"].body.args[0]])
    with pytest.raises(RunError, match="recorded path"):
        irviz.run(piece, {"x": -X})


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.dropout = nn.BatchNorm1d(6), nn.Dropout()
        self.register_buffer("total", torch.zeros(6))
        self.seen, self.calls = [], 0

    def forward(self, x):
        self.seen.append(random.random())
        self.calls += 1
        self.total = self.total + x[0]
        self.norm.weight.data[:2] *= 2
        return self.dropout(self.norm(x)) + self.norm.running_mean


def test_the_model_and_the_random_state_stay_as_they_were():
    model = Stateful()
    twin, states = copy.deepcopy(model), (torch.get_rng_state(), random.getstate())
    outputs = irviz.run(irviz.capture(model, X))
    assert torch.equal(torch.get_rng_state(), states[0]) and random.getstate() == states[1]
    assert (model.seen, model.calls, model.training) == ([], 0, True)
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), rtol=0, atol=0)
    assert_gives(outputs, twin(X))


def test_weights_are_shared_and_a_later_change_is_refused():
    model = nn.Linear(6, 2)
    mod = irviz.capture(model, X)
    weight = next(node for node in post_order(mod["main"]) if isinstance(node, Constant))
    assert np.shares_memory(weight.array, model.weight.detach().numpy())
    model.load_state_dict(nn.Linear(6, 2).state_dict())
    with pytest.raises(irviz.IRVizError, match="weight has changed since"):
        irviz.run(mod)


class Cache:
    def __init__(self, keys):
        self.keys = [keys]


class Decoder(nn.Module):
    def forward(self, batch, scale=1, *, cache):
        cache.keys[0] = torch.cat([cache.keys[0], batch["a"] * scale - batch["b"]])
        return {"cache": cache, "none": None}


def test_nested_inputs_and_outputs_go_by_their_paths():
    cache = Cache(OTHER)
    mod = irviz.capture(Decoder(), cache=cache, scale=3, batch={"a": X, "b": X})
    assert [p.name_hint for p in mod["main"].params] == ["batch.a", "batch.b", "cache.keys.0"]
    assert cache.keys == [OTHER]
    value = irviz.values(mod, {"batch.b": OTHER})["cache.keys.0_1"]
    assert_gives([value], torch.cat([OTHER, X * 3 - OTHER]))


def test_a_node_has_the_users_line_and_its_module():
    mod = irviz.capture(*net())
    calls = [node for node in post_order(mod["main"]) if isinstance(node, Call)]
    source = [call for call in calls if call.op.name == "torch.layer_norm"][1].span.source
    assert (source.file, source.scope) == (nets.__file__, "layers.1.norm")
    assert source.text == "return self.norm(x + mixed)"
    assert Path(source.file).read_text().splitlines()[source.line - 1].strip() == source.text


def test_it_is_a_module_like_any_other(tmp_path):
    model, image = net()
    mod = irviz.capture(model, image)
    assert_gives([irviz.values(mod)["conv/conv2d"]], model.conv(image))
    assert_gives(irviz.run(irviz.extract(mod, "conv/conv2d")), model.conv(image))
    assert irviz.summary(mod).scopes["/head"].flops == 2 * 2 * 16 * 16 * 5
    assert irviz.find_nan(mod) is None
    model.layers[1].axis = 1
    changes = irviz.diff(mod, after := irviz.capture(model, image))
    assert [irviz.text.number(after).exprs[n].span.name for _, n in changes.changed] == [
        "layers.1/softmax"
    ]
    for name in ("page.html", "model.relay"):
        irviz.save(mod, tmp_path / name)
        assert str(Path(nets.__file__).parent) not in (tmp_path / name).read_text()
    assert irviz.types(irviz.load(tmp_path / "model.relay"))["logits"].shape == (2, 16, 5)


def test_find_nan_names_the_line():
    def spoil(x):
        masked = x.masked_fill(x > 1, -torch.inf).softmax(-1)
        root = (masked - 0.1).sqrt()
        return root.sum()

    finding = irviz.find_nan(irviz.capture(Lambda(spoil), X))
    assert finding.source.text == "root = (masked - 0.1).sqrt()"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (nn.Linear(6, 2, device="meta"), "weight is on meta"),
        (nn.LazyLinear(2), "weight is lazy"),
        (Lambda(lambda x: x.to_sparse()), r"test_capture.py:\d+.*sparse"),
        (Lambda(lambda x: x[1].as_strided((2,), (7,))), "reads memory beside"),
    ],
)
def test_what_cannot_be_captured_is_refused(model, message):
    with pytest.raises(UnsupportedError, match=message):
        irviz.capture(model, X)


def test_a_file_neither_imports_pytorch_nor_calls_it():
    script = """if True:
        import sys, irviz
        mod = irviz.relay.parse('''#[version = "0.0.5"]
            def @main() { torch.from_file(filename="secret", size=1) }''')
        for job in (irviz.run, irviz.capture):
            try:
                job(mod)
            except irviz.IRVizError as error:
                print(error)
        assert "torch" not in sys.modules
    """
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "only in the process that captured it" in printed and "takes a torch.nn" in printed
