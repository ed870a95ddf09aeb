"""Names, scopes, effects, pieces and files."""

import collections

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import irviz
import irviz.relay
from irviz.analysis.name_scopes import name_scope
from irviz.debug.nodes import outputs_of
from irviz.ir import Call, post_order
from tests.support.flax_transformer import training
from tests.support.jax_programs import M, V, recurrent
from tests.view.test_handler import Page

State = collections.namedtuple("State", "count moments")


def calls(module, op):
    nodes = post_order(module["main"])
    return [node for node in nodes if isinstance(node, Call) and node.op.name == op]


def test_inputs_and_outputs_go_by_their_paths():
    def function(params, state, *rest, mode, scale, train):
        y = params["dense"]["w"] * scale + rest[0] if train and mode == "a" else None
        return {"y": y, "next": State(state.count + 1, state.moments)}

    arguments = {"dense": {"w": V}}, State(3, [V]), V
    module = irviz.capture(function, *arguments, scale=2.0, mode="a", train=True)
    inputs = [param.name_hint for param in module["main"].params]
    assert inputs == ["params.dense.w", "state.count", "state.moments.0", "rest.0", "scale"]
    assert [n.span.tensor for n in outputs_of(module)] == ["next.count", "next.moments.0", "y"]
    np.testing.assert_allclose(irviz.values(module)["y"], V * 3, 1e-6)


def test_later_changes_to_an_argument_or_a_constant_leave_it_alone():
    x, constant = V.copy(), V.copy()
    module = irviz.capture(lambda x: x + constant, x)
    x[:], constant[:] = 0, 0
    np.testing.assert_array_equal(irviz.run(module)[0], V * 2)


def test_a_type_in_place_of_an_argument_leaves_it_to_be_fed():
    module = irviz.capture(lambda x: -x, jax.ShapeDtypeStruct((4,), "float32"))
    np.testing.assert_array_equal(irviz.run(module, {"x": V})[0], -V)
    with pytest.raises(irviz.IRVizError, match="missing input"):
        irviz.run(module)


def test_folds_by_jit_and_scope_with_the_gradient_apart():
    @jax.jit
    def layer(x):
        return jnp.sin(x)

    def loss(x):
        with jax.named_scope("encoder"):
            return layer(layer(x)).sum()

    module = irviz.capture(jax.value_and_grad(loss), V)
    scopes = {op: list(map(name_scope, calls(module, f"jax.{op}"))) for op in ("sin", "cos", "mul")}
    assert scopes["sin"] == [("encoder", "layer"), ("encoder", "layer_1")]
    assert scopes["cos"] == scopes["mul"] == [("gradient", *s) for s in scopes["sin"][::-1]]
    source = calls(module, "jax.cos")[0].span.source
    assert (source.text, source.scope) == ("return jnp.sin(x)", "encoder.layer_1")


def test_a_print_never_fires_and_a_callback_once_a_trip(capsys):
    seen = []

    def next_number(x):
        seen.append(float(x))
        return np.float64(len(seen))

    def step(total, _):
        jax.debug.print("at {}", total)
        jax.debug.callback(seen.append, total)
        return total + jax.experimental.io_callback(next_number, V[0], 1.0), None  # noqa: TID251

    def function(x):
        return jax.pure_callback(np.negative, V[0], lax.scan(step, x, length=3)[0])

    module = irviz.capture(function, V[0] * 0)
    assert not seen
    assert irviz.run(module) == irviz.run(module) == [-6] and irviz.find_nan(module) is None
    assert seen == [1, 1, 1] and not capsys.readouterr().out


def test_no_probe_fires_a_callback():
    seen = []

    def doubled(x):
        seen.append(x)
        return np.asarray(x) * 2

    def captured(before):
        def step(total, x):
            return total + jax.pure_callback(doubled, x, x), None

        def function(x):
            return lax.scan(step, x[0], jax.pure_callback(doubled, x, before(x)))[0]

        return irviz.capture(function, M)

    calls_in_a_run = 1 + len(M)
    assert irviz.find_nan(captured(jnp.log)).name == "log" and len(seen) == calls_in_a_run
    comparison = irviz.compare(captured(jnp.sin), captured(jnp.cos))
    assert comparison.first.name == "cos" and comparison.pairs
    assert len(seen) == 3 * calls_in_a_run


@pytest.mark.parametrize(
    ("function", "node", "remark"),
    [
        (lambda x, i: x[i], "gather", "1 of 2 indices is out of range, and was clamped: 9 is not"),
        (lambda x, i: x[i[1]], "dynamic_slice", "index 9 is not within 0 to 3, and was clamped"),
        (lambda x, i: x.at[i].add(1), "scatter_add", "was skipped: 9 is not within 0 to 3"),
        (lambda x, i: jnp.take(x, i), "_take/gather", "was read as nan"),
    ],
)
def test_the_inspector_tells_of_an_index_out_of_range(function, node, remark):
    def remark_for(indices):
        page = Page(irviz.capture(function, V, np.array(indices, "int32")))
        return page.ask("preview", row=page.id_of(node))["remark"]

    assert remark in remark_for([0, 9]) and remark_for([-4, 3]) == ""


def test_previews_reach_each_trip_of_a_scan():
    def function(x, indices):
        return lax.scan(lambda total, i: (total + x[i], None), 0.0, indices, reverse=True)[0]

    page = Page(irviz.capture(function, V, np.array([0, 7, 1], "int32")))
    seen = [page.ask("preview", row=page.id_of("dynamic_slice"), run=run) for run in range(3)]
    assert [each["run"]["at"]["trips"] for each in seen] == [[2], [1], [0]]
    assert [np.float32(*each["exact"]) for each in seen] == [V[1], V[3], V[0]]
    assert [bool(each["remark"]) for each in seen] == [False, True, False]


def test_what_cannot_be_captured_is_named():
    reference = jax.new_ref(V)
    with pytest.raises(irviz.IRVizError, match=r"x \+ reference.*its get works on Ref"):
        irviz.capture(lambda x: x + reference[...], V)
    with pytest.raises(TypeError, match=r"(?s)test_capture.py.*inputs\['n'\].*fix 'n'"):
        irviz.capture(lambda x, n: x.reshape(n, -1), V, 2)
    with pytest.raises(irviz.IRVizError, match="returns no array"):
        irviz.capture(lambda x: None, V)


def test_a_piece_runs_on_its_own(tmp_path):
    module = irviz.capture(recurrent, M, M[:3])
    (tanh,) = calls(module, "jax.tanh")
    ids = irviz.text.number(module).ids
    irviz.save(irviz.extract(module, ids[tanh]), tmp_path / "step.relay")
    piece = irviz.load(tmp_path / "step.relay")
    (result,) = irviz.run(piece, {"w": M, "carry": V, "x": V})
    np.testing.assert_allclose(result, np.tanh(M @ V + V), 1e-5)
    assert calls(piece, "jax.tanh")[0].span.source.text == "h = jnp.tanh(w @ h + x)"
    assert irviz.run(irviz.extract(module, "scan"))[0].shape == (4,)


def test_says_what_cannot_be_saved(tmp_path):
    module = irviz.capture(lambda x: jax.pure_callback(np.negative, V, jnp.sin(x)), V)
    with pytest.raises(irviz.IRVizError, match=r"jax\.sin.* cannot be saved as ONNX"):
        irviz.save(module, tmp_path / "a.onnx")
    with pytest.raises(irviz.IRVizError, match=r"jax\.pure_callback exists only in this process"):
        irviz.save(module, tmp_path / "a.relay")
    assert not list(tmp_path.iterdir())


def test_a_file_cannot_name_a_foreign_function():
    module = irviz.relay.parse(
        '#[version = "0.0.5"]\ndef @main() { jax.ffi_call(target_name="a") }'
    )
    with pytest.raises(irviz.IRVizError, match="no such primitive"):
        irviz.run(module)


@pytest.mark.parametrize("layers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_flax_training_step_matches_jax_and_its_nan_has_a_line(layers):
    new_step, (params, state, tokens, key) = training(layers, is_faulty=True)
    module = irviz.capture(new_step(), params, state, tokens, key)
    assert ("Transformer", "Block_0", "Dense_1") in map(
        name_scope, calls(module, "jax.dot_general")
    )
    unpadded, step = tokens.at[1, 4:].set(7), jax.jit(new_step())
    for batch in (unpadded, tokens):
        expected = jax.tree.leaves(step(params, state, batch, key))
        for ours, theirs in zip(irviz.run(module, {"tokens": batch}), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True)
    assert irviz.find_nan(module, {"tokens": unpadded}) is None
    source = irviz.find_nan(module).source
    assert source.text.startswith("length = jnp.sqrt(") and source.phase == "gradient"
