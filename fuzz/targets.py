"""For each reader: its good files, how to change them, and what to do with one that opens."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
from onnx import ModelProto

import irviz
from fuzz.mutations import mutate_bytes, mutate_model, mutate_text
from irviz import text
from irviz.dialects.relay.params import load_param_dict, save_param_dict
from irviz.formats.onnx import to_model
from irviz.ir import IRModule, structural_equal
from irviz.runtime.limits import static_bytes
from irviz.view.diagram import make_diagram
from irviz.view.dot import to_dot
from irviz.view.payload import encode_scene
from irviz.view.scene import make_scene
from tests.dialects.onnx import test_round_trip as trips
from tests.dialects.onnx.ops import test_against_onnxruntime as ops
from tests.support.onnx_cases import node_cases
from tests.support.onnx_models import CONTROL_FLOW, FUNCTIONS, parse_model

_DATA = Path(__file__).parents[1] / "tests" / "data" / "relay"
_LARGEST_SAMPLE = 20_000
_LARGEST_COMPUTED = 2**22


@dataclass(frozen=True)
class Target:
    """`samples` come in groups, each drawn from as often. `read` may raise only IRVizError."""

    suffix: str
    samples: Callable[[], list[list[bytes]]]
    mutate: Callable[[Random, bytes, bytes], bytes]
    read: Callable[[Path], None]

    def mutant(self, samples: list[list[bytes]], seed: str) -> bytes:
        """One of `samples`, changed a little."""
        random = Random(seed)
        good, donor = (random.choice(random.choice(samples)) for _ in range(2))
        return self.mutate(random, good, donor)


def _relay_samples() -> list[list[bytes]]:
    groups = [[path.read_bytes() for path in sorted(_DATA.glob("networks/*.relay"))]]
    for path in sorted(_DATA.glob("cases/*.jsonl")):
        cases = map(json.loads, path.read_bytes().splitlines())
        groups.append([(case.get("source") or case["text"]).encode() for case in cases])
    models = (irviz.load(ModelProto.FromString(data)) for group in _own_models() for data in group)
    return [*groups, [text.exact_text(module).encode() for module in models]]


def _params_samples() -> list[list[bytes]]:
    arrays = {"text": np.array(["é", b"\xff"], object), "none": np.zeros((0, 3)), "flag": True}
    return [[(_DATA / "networks" / "small.params").read_bytes(), save_param_dict(arrays)]]


def _onnx_samples() -> list[list[bytes]]:
    # Those of the onnx package cover the ops that ours leave out.
    public = [case.model for case in node_cases() if case.model.ByteSize() < _LARGEST_SAMPLE]
    return [*_own_models(), [model.SerializeToString() for model in public]]


def _own_models() -> list[list[bytes]]:
    structures = [
        *map(parse_model, (CONTROL_FLOW, FUNCTIONS)),
        trips.annotated_model(),
        trips.model_of([trips.node_with_every_attribute()]),
        ModelProto.FromString((_DATA / "networks" / "tiny.onnx").read_bytes()),
    ]
    groups = structures, [ops.model_of(*case) for case in ops.CASES]
    return [[model.SerializeToString() for model in group] for group in groups]


def _read_params(path: Path) -> None:
    params = load_param_dict(path.read_bytes())
    assert sum(array.nbytes for array in params.values()) < 8 * path.stat().st_size
    assert load_param_dict(save_param_dict(params)).keys() == params.keys()


def _read_module(path: Path) -> None:
    module = irviz.load(path)
    _show(module)
    reload = partial(_reload_as_text, path.with_name("again.relay"))
    for use in (_list_types, _summarise, _fold, irviz.make_static, to_model, reload):
        with suppress(irviz.IRVizError):
            use(module)


def _show(module: IRModule) -> None:
    """What opens must print and show, however ill-typed it is."""
    try:
        str(module).encode()
        for variable in module.functions:
            scene = make_scene(module, function=variable.name_hint)
            encode_scene(scene)
            scene.plain_text().encode()
            to_dot(make_diagram(scene)).encode()
    except irviz.IRVizError as error:
        raise AssertionError(f"it opens but does not show: {error}") from error


def _list_types(module: IRModule) -> None:
    list(map(str, irviz.types(module).values()))


def _summarise(module: IRModule) -> None:
    str(irviz.summary(module))


def _fold(module: IRModule) -> None:
    irviz.relay.transform.FoldConstant()(module)


def _reload_as_text(path: Path, module: IRModule) -> None:
    irviz.save(module, path)
    try:
        again = text.parse(path.read_text(encoding="utf-8"), lenient=True)
    except irviz.IRVizError as error:
        raise AssertionError(f"it saves but does not open again: {error}") from error
    finally:
        path.unlink()
    assert structural_equal(again, module, map_free_vars=True), "it reloads as another module"


def _compute_module(path: Path) -> None:
    """A kernel that is given nonsense must raise, and not abort the process."""
    module = irviz.load(path)
    # The limits allow gigabytes, and `tests/limits` has what lies beyond them.
    if all(static_bytes(type_) < _LARGEST_COMPUTED for type_ in irviz.types(module).values()):
        irviz.run(module, irviz.sample_inputs(module))


TARGETS = {
    "relay": Target("relay", _relay_samples, mutate_text, _read_module),
    "params": Target("params", _params_samples, mutate_bytes, _read_params),
    "onnx": Target("onnx", _onnx_samples, mutate_model, _read_module),
    "relay-run": Target("relay", _relay_samples, mutate_text, _compute_module),
    "onnx-run": Target("onnx", _onnx_samples, mutate_model, _compute_module),
}
