import pytest
from hypothesis import given

import irviz
from irviz import relay
from irviz.ir import BodyRef, Call, Function, IRModule, Let, get_op
from tests.support.programs import programs

x, y, z = (relay.var(name, shape=(2,)) for name in "xyz")
flag = relay.var("flag", shape=(), dtype="bool")
branches = {"then_branch": BodyRef(1), "else_branch": BodyRef(2)}


def module(body):
    return IRModule({"main": Function([x, flag], body)})


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (x + y, r"%y.*neither a parameter nor bound"),
        (Let(y, x, y) + y, r"%y.*outside the let"),
        (Function([y], -y)(x) + y, r"%y.*outside the let or the function"),
        (Function([y], -y)(x) + Function([y], y * y)(y), r"%y.*outside"),
        (Let(y, x, y) + Let(y, -x, y), "two lets bind %y"),
        (Let(x, -x, x), "a let binds the parameter %x"),
        (Function([y, y], y)(x, x), "a parameter twice"),
        (Call(get_op("onnx.If"), [flag, x, x], branches), "operand 1 to be a function"),
        (
            Call(get_op("onnx.If"), [flag, Function([], x), Function([], x)], branches),
            r"%x.*does not take it",
        ),
        (relay.GlobalVar("absent")(x), "no function @absent"),
        (x + flag, "type error"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named(body, reason):
    with pytest.raises(irviz.IRVizError, match=reason):
        irviz.verify(module(body))


def test_closures_and_shared_parameters_are_well_formed():
    closure = Let(z, -x, Function([y], y + z)(x))
    assert irviz.verify(module(closure + Function([y], -y)(x))) is None


@given(programs())
def test_the_passes_give_well_formed_programs(program):
    mod = program.module
    for name in "ToANormalForm", "FoldConstant", "ToGraphNormalForm", "FuseOps", "DefuseOps":
        mod = getattr(relay.transform, name)()(mod)
        assert irviz.verify(mod) is None
