"""The metadata section: TVM's JSON graph of nodes, which holds the constants of a text."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable
from typing import Any

from irviz.ir import Array, Call, Constant, Expr, Op, Span, TensorType
from irviz.ir.errors import LoadError
from irviz.text.tensor_bytes import ByteReader, read_tensor, write_tensor

CONSTANTS = "relay.Constant"
_NOTHING = 0


def write_metadata(constants: Iterable[Constant], exprs: Iterable[Expr]) -> str:
    """The section for `constants`, which `exprs` use. A placeholder leaves a gap."""
    graph = _NodeTable(_weights_by_bias(exprs))
    table = graph.add("Map", keys=[CONSTANTS], data=[2])
    listed = graph.add("Array")
    graph.nodes[listed]["data"] = [graph.constant(constant) for constant in constants]
    nodes = ", \n".join(f"    {_object_text(node, '    ')}" for node in graph.nodes)
    arrays = ", \n".join(f'    "{array}"' for array in graph.arrays)
    arrays = f"[\n{arrays}\n  ]" if arrays else "[]"
    return (
        f'{{\n  "root": {table}, \n  "nodes": [\n{nodes}\n  ], \n  "b64ndarrays": {arrays}, \n'
        '  "attrs": {"tvm_version": "0.19.0"}\n}'
    )


def read_metadata(section: str) -> dict[str, list[Array | int | None]]:
    """The tensors and boxed integers by kind. Any other entry is None."""
    try:
        graph = json.loads(section)
        nodes = graph["nodes"]
        root = nodes[graph["root"]]
        arrays = [
            read_tensor(ByteReader(base64.b64decode(text, validate=True)))
            for text in graph["b64ndarrays"]
        ]
        return {
            kind: [_entry(nodes[index], arrays) for index in nodes[listed].get("data", [])]
            for kind, listed in zip(root.get("keys", []), root.get("data", []), strict=True)
        }
    except json.JSONDecodeError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise LoadError("its nodes are not laid out as TVM's are") from None


def _entry(node: dict[str, Any], arrays: list[Array]) -> Array | int | None:
    match node["type_key"]:
        case "relay.Constant":
            return arrays[int(node["attrs"]["data"])]
        case "runtime.BoxInt":
            return int(node["repr_str"])
        case "IntImm":
            return int(node["attrs"]["value"])
    return None


class _NodeTable:
    """Nodes in TVM's order: each before the ones that it refers to."""

    def __init__(self, weights_by_bias: dict[Expr, Expr]) -> None:
        self.nodes: list[dict[str, Any]] = [{"type_key": ""}]
        self.arrays: list[str] = []
        self._weights_by_bias = weights_by_bias
        self._first_dims: dict[Expr | None, int] = {}
        self._source_names: dict[str, int] = {}
        self._device_node = _NOTHING

    def add(self, type_key: str, **fields: Any) -> int:
        self.nodes.append({"type_key": type_key, **fields})
        return len(self.nodes) - 1

    def _set(self, index: int, **attrs: object) -> int:
        self.nodes[index]["attrs"] = {name: str(attrs[name]) for name in sorted(attrs)}
        return index

    def constant(self, constant: Constant) -> int:
        if constant.tensor.missing is not None:
            return _NOTHING
        self.arrays.append(base64.b64encode(write_tensor(constant.array)).decode())
        return self._set(
            self.add(CONSTANTS),
            data=len(self.arrays) - 1,
            virtual_device_=self._device(),
            span=self._span(constant.span),
            _checked_type_=self._type(constant),
        )

    def _device(self) -> int:
        self._device_node = self._device_node or self._set(
            self.add("VirtualDevice"),
            device_type_int=-1,
            memory_scope=self.add("runtime.String"),
            target=_NOTHING,
            virtual_device_id=-1,
        )
        return self._device_node

    def _span(self, span: Span | None) -> int:
        if span is None or not span.name:
            return _NOTHING
        index = self.add("Span")
        if span.name not in self._source_names:
            self._source_names[span.name] = self.add("SourceName", repr_str=span.name)
        place = {"line": span.line, "column": span.column}
        ends = {f"end_{name}": value for name, value in place.items()}
        return self._set(index, source_name=self._source_names[span.name], **place, **ends)

    def _type(self, constant: Constant) -> int:
        type_ = constant.inferred_type
        if not isinstance(type_, TensorType):
            return _NOTHING
        index, shape = self.add("relay.TensorType"), self.add("Array")
        shared = self._first_dims.get(self._weights_by_bias.get(constant))
        sizes = [shared] if shared else list(map(self._integer, constant.array.shape))
        if sizes:
            self.nodes[shape]["data"] = sizes
            self._first_dims[constant] = sizes[0]
        return self._set(index, dtype=type_.dtype, shape=shape, span=_NOTHING)

    def _integer(self, value: int) -> int:
        return self._set(self.add("IntImm"), dtype="int32", span=_NOTHING, value=value)


def _weights_by_bias(exprs: Iterable[Expr]) -> dict[Expr, Expr]:
    """TVM infers a bias's length from the weight before it, so the two share that node."""
    pairs: dict[Expr, Expr] = {}
    for expr in exprs:
        match expr:
            case Call(
                op=Op() as op,
                args=(Call(args=(_, Constant() as weight)), Constant() as bias),
            ) if not (weight.tensor.missing or bias.tensor.missing):
                if op.name == op.dialect.syntax.bias and weight.array.shape[:1] == bias.array.shape:
                    pairs[bias] = weight
    return pairs


def _object_text(fields: dict[str, Any], indent: str) -> str:
    inner = indent + "  "
    items = []
    for name, value in fields.items():
        if isinstance(value, dict):
            text = _object_text(value, inner)
        elif isinstance(value, list) and (name == "keys" or len(value) > 10):
            rows = ", \n".join(f"{inner}  {json.dumps(item)}" for item in value)
            text = f"[\n{rows}\n{inner}]"
        else:
            text = json.dumps(value)
        items.append(f'{inner}"{name}": {text}')
    return "{\n" + ", \n".join(items) + f"\n{indent}}}"
