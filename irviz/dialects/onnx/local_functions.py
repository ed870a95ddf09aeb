"""A local function, specialised for one call, as a graph.

ONNX's functions are generic in types, attributes and omitted inputs, and the IR's are not. So each
call gets a copy of its own.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from onnx import AttributeProto, FunctionProto, GraphProto, NodeProto

from irviz.dialects.onnx.names import canonical_domain, checked_name, describe_node
from irviz.ir.errors import LoadError
from irviz.runtime.limits import claim_memory

FunctionKey: TypeAlias = tuple[str, str, str]

MAX_CALL_DEPTH = 32
MAX_EXPANDED_NODES = 2_000_000
# As measured for a node, with its share of the function around it.
_BYTES_PER_NODE = 4096
# Many small messages take this much more in memory than in a file.
_SWELLING_OF_GRAPHS = 32


def function_key(function: FunctionProto) -> FunctionKey:
    """What identifies a local function."""
    return canonical_domain(function.domain), function.name, function.overload


def callee_key(node: NodeProto) -> FunctionKey:
    """The key of the function that `node` would call."""
    return canonical_domain(node.domain), node.op_type, node.overload


def all_nodes(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    """The nodes, and those of their subgraphs."""
    pending = list(nodes)
    while pending:
        yield (node := pending.pop())
        for attribute in node.attribute:
            for graph in (attribute.g, *attribute.graphs):
                pending.extend(graph.node)


def check_expansion(graph: GraphProto, functions: Mapping[FunctionKey, FunctionProto]) -> None:
    """Refuse, before any is copied, functions that call themselves or multiply too far."""
    sizes: dict[FunctionKey, tuple[int, int]] = {}

    def size_of(nodes: Iterable[NodeProto], callers: tuple[FunctionKey, ...]) -> tuple[int, int]:
        """The nodes and the bytes in all the copies that `nodes` need."""
        count = size = 0
        for node in all_nodes(nodes):
            key = callee_key(node)
            if key in callers:
                raise LoadError(f"the local function {node.op_type!r} calls itself")
            if key in functions and key not in sizes:
                check_call_depth(len(callers))
                inner_count, inner_size = size_of(functions[key].node, (*callers, key))
                sizes[key] = inner_count, inner_size + functions[key].ByteSize()
            inner_count, inner_size = sizes.get(key, (0, 0))
            count, size = count + bool(callers) + inner_count, size + inner_size
        return count, size

    if functions:
        count, size = size_of(graph.node, ())
        check_node_count(count)
        claim_memory(size + count * _BYTES_PER_NODE)


def check_node_count(count: int) -> None:
    """Refuse copies of functions that have `count` nodes in all, if that is too many."""
    if count > MAX_EXPANDED_NODES:
        raise LoadError(f"its local functions expand to over {MAX_EXPANDED_NODES:,} nodes")


def check_call_depth(depth: int) -> None:
    """Refuse a call made from `depth` nested functions or subgraphs, if that is too deep."""
    if depth >= MAX_CALL_DEPTH:
        raise LoadError(f"functions and subgraphs are nested over {MAX_CALL_DEPTH} deep")


def specialised(function: FunctionProto, call: NodeProto) -> GraphProto:
    """The body of `function` with the attributes of `call`, and only the inputs that it gives."""
    if len(call.input) > len(function.input) or len(call.output) > len(function.output):
        raise LoadError(f"{describe_node(call)} has more inputs or outputs than its function")
    claim_memory(function.ByteSize() + len(function.node) * _BYTES_PER_NODE)
    graph = GraphProto(node=function.node, value_info=function.value_info)
    given = [name for name, argument in zip(function.input, call.input, strict=False) if argument]
    for name in given:
        graph.input.add(name=checked_name(name))
    for name in function.output:
        graph.output.add(name=checked_name(name))
    omitted = set(function.input) - set(given)
    values = {checked_name(a.name): a for a in (*function.attribute_proto, *call.attribute)}
    nodes = list(all_nodes(graph.node))
    uses = Counter(attribute.ref_attr_name for node in nodes for attribute in node.attribute)
    claim_memory(sum(uses[name] * _memory_of(values[name]) for name in uses.keys() & values.keys()))
    for node in nodes:
        if omitted:
            node.input[:] = ["" if name in omitted else checked_name(name) for name in node.input]
        _resolve_references(node, values)
    return graph


def _memory_of(attribute: AttributeProto) -> int:
    has_graphs = attribute.HasField("g") or attribute.graphs
    return int(attribute.ByteSize() * (_SWELLING_OF_GRAPHS if has_graphs else 1))


def _resolve_references(node: NodeProto, values: Mapping[str, AttributeProto]) -> None:
    for position in reversed(range(len(node.attribute))):
        attribute = node.attribute[position]
        if attribute.ref_attr_name in values:
            name = checked_name(attribute.name)
            attribute.CopyFrom(values[attribute.ref_attr_name])
            attribute.name = name
        elif attribute.ref_attr_name:
            del node.attribute[position]
