"""Names in a model: those of ops and domains, and how tensors and nodes get unique ones."""

from collections.abc import Iterable

from onnx import NodeProto, OperatorSetIdProto

from irviz.ir.errors import LoadError

OP_PREFIX = "onnx."


def checked_name(name: str | bytes) -> str:
    """`name` as text. Protobuf hands over bytes where a string is not UTF-8."""
    if isinstance(name, bytes):
        raise LoadError(f"the name {name[:80]!r} is not UTF-8 text")
    return name


def canonical_domain(domain: str) -> str:
    """The standard domain has two spellings. This gives the empty one."""
    return "" if domain == "ai.onnx" else checked_name(domain)


def opset_versions(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    """The version of each imported domain."""
    versions = {canonical_domain(entry.domain): entry.version for entry in imports}
    for domain, version in versions.items():
        if version < 0:
            raise LoadError(f"it imports version {version} of the opset {domain or 'ai.onnx'!r}")
    return versions


def op_name(domain: str, op_type: str) -> str:
    """The IR's name for an ONNX op."""
    domain = canonical_domain(domain)
    return f"{OP_PREFIX}{domain}{'.' if domain else ''}{checked_name(op_type)}"


def split_op_name(name: str) -> tuple[str, str]:
    """The domain and the op type in the IR's name for an ONNX op."""
    domain, _, op_type = name.removeprefix(OP_PREFIX).rpartition(".")
    return domain, op_type


def describe_node(node: NodeProto) -> str:
    """A node as a message names it."""
    if node.name or not node.output:
        return f"the {node.op_type} node {node.name!r}"
    return f"the {node.op_type} node that gives {node.output[0]!r}"
