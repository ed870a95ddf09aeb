"""The five kinds of fault. Each changes one node, and says what it did, or None if it cannot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator
from onnx import ModelProto, NodeProto, TensorProto, defs, helper, numpy_helper

from benchmarks.mutation import protos
from benchmarks.mutation.protos import Array

_Item = TypeVar("_Item")
_FACTORS = 1.001, 1.01, 1.1, 0.5, 2.0, 10.0, -1.0, 0.0
_LOOKALIKES = [
    group.split()
    for group in (
        "Add Sub Mul Div Max Min",
        "Relu LeakyRelu Elu Selu Softplus HardSwish Abs Identity",
        "Sigmoid Tanh Erf HardSigmoid Softsign",
        "Sin Cos",
        "Sqrt Log Exp Reciprocal Neg Abs",
        "Pow Mul",
        "PRelu Mul",
        "Softmax LogSoftmax Hardmax",
        "ReduceMean ReduceSum ReduceMax ReduceMin ReduceL2",
        "MaxPool AveragePool",
        "GlobalAveragePool GlobalMaxPool",
        "ArgMax ArgMin",
        "Greater Less GreaterOrEqual",
        "Conv ConvTranspose",
    )
]
_OTHER_WORDS = {
    b"constant": ["reflect", "edge"],
    b"nearest": ["linear", "cubic"],
    b"half_pixel": ["asymmetric", "align_corners"],
    b"round_prefer_floor": ["floor", "ceil"],
    b"DCR": ["CRD"],
    b"forward": ["reverse"],
}
_FEW = 4


@dataclass(frozen=True)
class Planted:
    """`names` are those that mean the faulty node: its outputs, and a constant that only it has."""

    model: ModelProto
    names: frozenset[str]
    what: str


def planted(model: ModelProto, kind: str, random: Generator) -> Planted | None:
    """A copy with one fault, at a node drawn from those that can have one of this kind."""
    model = protos.copy_of(model)
    site = _Site(model, protos.constants_in(model), random)
    nodes = [node for node in protos.nodes_in(model) if node.op_type != "Constant"]
    for index in random.permutation(len(nodes)):
        node = nodes[index]
        op, operands = node.op_type, set(node.input)
        if what := KINDS[kind](node, site):
            protos.drop_unused_weights(model)
            names = {*node.output, *set(node.input) - operands} - {""}
            return Planted(model, frozenset(names), f"{op} {node.output[0]}: {what}")
    return None


@dataclass(frozen=True)
class _Site:
    model: ModelProto
    constants: dict[str, TensorProto]
    random: Generator

    def pick(self, items: Sequence[_Item]) -> _Item:
        return items[int(self.random.integers(len(items)))]

    def constant_operands(self, node: NodeProto) -> dict[int, TensorProto]:
        return {i: self.constants[n] for i, n in enumerate(node.input) if n in self.constants}

    def give(self, node: NodeProto, position: int, array: Array) -> None:
        """Other users of the old constant keep it, so that one node is at fault."""
        node.input[position] = name = f"{node.input[position]}_changed"
        self.model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))

    def other_integers(self, values: Sequence[int]) -> list[int]:
        """Two neighbours traded, or one of them off by one."""
        changed, at = list(values), self.random.integers(len(values))
        if changed[at] != changed[at - 1] and self.random.random() < 0.5:
            changed[at], changed[at - 1] = changed[at - 1], changed[at]
        else:
            changed[at] += self.pick([-1, 1])
        return changed


def _op(node: NodeProto, site: _Site) -> str | None:
    op = node.op_type
    if not (others := [o for group in _LOOKALIKES if op in group for o in group if o != op]):
        return None
    node.op_type = site.pick(others)
    known = defs.get_schema(node.op_type).attributes
    for attribute in [each for each in node.attribute if each.name not in known]:
        node.attribute.remove(attribute)
    return f"became {node.op_type}"


def _attribute(node: NodeProto, site: _Site) -> str | None:
    values = _defaults(node, site.model) | protos.attributes_of(node)
    options = {name: new for name in sorted(values) if (new := _other_values(values[name], site))}
    if not options:
        return None
    name = site.pick(list(options))
    value = site.pick(options[name])
    for attribute in [each for each in node.attribute if each.name == name]:
        node.attribute.remove(attribute)
    node.attribute.append(helper.make_attribute(name, value))
    return f"{name} is {value}, not {values[name]}"


def _defaults(node: NodeProto, model: ModelProto) -> dict[str, Any]:
    opset = next(each.version for each in model.opset_import if not each.domain)
    # ONNX Runtime fuses to ops of later opsets.
    if node.domain or not defs.has(node.op_type, opset):
        return {}
    declared = defs.get_schema(node.op_type, opset).attributes
    defaults = {name: each.default_value for name, each in declared.items()}
    return {name: helper.get_attribute_value(each) for name, each in defaults.items() if each.type}


def _other_values(value: Any, site: _Site) -> Sequence[object]:
    match value:
        case float():
            return [value * factor for factor in _FACTORS]
        case int():
            return [1 - value] if value in (0, 1) else [value - 1, value + 1]
        case bytes():
            return _OTHER_WORDS.get(value, [])
        case [int(), *_]:
            return [site.other_integers(value)]
    return []


def _operand_order(node: NodeProto, site: _Site) -> str | None:
    given = [position for position, name in enumerate(node.input) if name]
    if len(given) < 2 or node.op_type in ("Add", "Mul", "Max", "Min"):
        return None
    first, second = sorted(map(int, site.random.choice(given, 2, replace=False)))
    node.input[first], node.input[second] = node.input[second], node.input[first]
    return f"operands {first} and {second} traded"


def _constant(node: NodeProto, site: _Site) -> str | None:
    operands = site.constant_operands(node)
    small = [i for i, tensor in operands.items() if len(tensor.dims) <= 1 and all(tensor.dims)]
    if not small:
        return None
    position = site.pick(small)
    array, code = numpy_helper.to_array(operands[position]), operands[position].data_type
    if code in protos.FLOATS.values():
        factor = site.pick(_FACTORS)
        site.give(node, position, protos.rounded(array.astype(np.float64) * factor, code))
        return f"operand {position} times {factor}"
    changed = site.other_integers(array.ravel().tolist())
    site.give(node, position, np.reshape(changed, array.shape).astype(array.dtype))
    return f"operand {position} is {changed}, not {array.tolist()}"


def _weight(node: NodeProto, site: _Site) -> str | None:
    operands = site.constant_operands(node)
    floats = (i for i, tensor in operands.items() if tensor.data_type in protos.FLOATS.values())
    if not (weights := [i for i in floats if np.prod(operands[i].dims) > _FEW]):
        return None
    position, factor = site.pick(weights), site.pick(_FACTORS)
    array = numpy_helper.to_array(operands[position]).astype(np.float32)
    places = site.random.choice(array.size, site.random.integers(_FEW) + 1, replace=False)
    array.flat[places] *= factor
    site.give(node, position, protos.rounded(array, operands[position].data_type))
    return f"elements {places.tolist()} of operand {position} times {factor}"


KINDS: dict[str, Callable[[NodeProto, _Site], str | None]] = {
    "op": _op,
    "attribute": _attribute,
    "order": _operand_order,
    "constant": _constant,
    "weight": _weight,
}
