"""The module and the line of code that PyTorch's dynamo exporter notes on a node."""

import re
from dataclasses import replace

from onnx import NodeProto

from irviz.ir import Span

_SCOPES, _STACK = "pkg.torch.onnx.name_scopes", "pkg.torch.onnx.stack_trace"
_FRAME = re.compile(r'^ *File "([^"\n]+)", line (\d{1,9}), in .*(?:\n {4}(?!File ")(.*))?', re.M)
_IN_PYTORCH = re.compile(r"(?:^|-packages[/\\])torch[/\\]|^<eval_with_key>")


def with_source(span: Span, node: NodeProto) -> Span:
    """`span` with what the metadata of `node` says. The file that it names is never opened."""
    if not node.metadata_props:
        return span
    notes = {entry.key: entry.value for entry in node.metadata_props if type(entry.value) is str}
    # The modules around the node, outermost first, and then its own name.
    modules = re.findall(r"'([^']*)'", notes.get(_SCOPES, ""))[:-1]
    frames = [f for f in _FRAME.findall(notes.get(_STACK, "")) if not _IN_PYTORCH.search(f[0])]
    file, line, code = frames[-1] if frames else ("", 0, "")
    scope = modules[-1] if modules else ""
    return replace(span, file=file, line=int(line), code=code.strip(), scope=scope)
