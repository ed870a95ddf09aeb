"""The op cases recorded from TVM: built, parsed and run."""

import numpy as np
import pytest

import irviz
from irviz import IRModule, relay
from irviz.ir.errors import TypeInferenceError
from tests.support.reference import cases, tensor

CASES = cases("ops")


def built(case):
    scope = {"relay": relay, "np": np, "IRModule": IRModule}
    exec(case["python"], scope)
    return scope["result"]


@pytest.mark.parametrize("case", CASES)
def test_builder_gives_the_typed_text(case):
    assert str(relay.transform.InferType()(built(case))) == case["typed"]


@pytest.mark.parametrize("case", CASES)
def test_parser_gives_the_typed_text(case):
    constants = [relay.Constant(tensor(record)) for record in case["constants"]]
    mod = relay.parse(case["source"], init_meta_table={"relay.Constant": constants})
    assert str(relay.transform.InferType()(mod)) == case["typed"]


@pytest.mark.parametrize("case", [case for case in CASES if "inputs" in case.values[0]])
def test_running_gives_the_outputs(case):
    feed = {name: tensor(record) for name, record in case["inputs"].items()}
    results = irviz.run(built(case), feed)
    for result, expected in zip(results, map(tensor, case["outputs"]), strict=True):
        assert_matches(result, expected)


def assert_matches(result, expected):
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(result, expected)
    elif expected.dtype == np.float16:
        np.testing.assert_allclose(result, expected, rtol=1e-2, atol=1e-2)
    else:
        np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-5)


# What the message must hold, by the number of the case. The others break no op's rule.
CULPRITS = {
    1: "(2, 3) and (4) do not broadcast",
    2: "Tensor[(2), float32] and Tensor[(2), int32]",
    3: "Tensor[(2), float32] and int32",
    4: "Tensor[(2), float32] and Tensor[(2), float64]",
    5: "takes 2 operands, got 1",
    6: "takes 1 operand, got 2",
    7: "has 6 elements, but the shape (4, 2) has 8",
    8: "only one dimension can be inferred",
    9: "has 6 elements, but the shape (5) has 5",
    10: "repeated in (0, 0)",
    11: "all 3 axes",
    12: "must be of size 1",
    13: "from -3 to 2",
    14: "axis 2 is out of range",
    15: "3 and 4 differ",
    16: "one rank",
    17: "one dtype",
    18: "must be a tuple",
    19: "one shape",
    20: "indices must be integers",
    21: "indices must have the rank",
    22: "one dtype",
    23: "fill_value must have rank 0",
    24: "weight must be Tensor[(4, 3, 3, 3), float32]",
    25: "weight must be Tensor[(4, 3, 5, 5), float32]",
    26: "rank 4",
    27: "cannot be inferred",
    28: "units is 5",
    29: "batch sizes",
    30: "bias must be Tensor[(3), float32]",
    31: "gamma must be Tensor[(3), float32]",
    32: "axis 2 is out of range",
    33: "a pair for each of the 2 axes",
}


@pytest.mark.parametrize("case", [c for c in cases("errors") if c.values[0]["stage"] == "type"])
def test_ill_typed_program_is_refused_with_place_and_cause(case):
    with pytest.raises(TypeInferenceError, match="type error at") as refusal:
        relay.parse(case["source"])
    assert CULPRITS.get(int(case["id"].rpartition("/")[2]), "") in str(refusal.value)
