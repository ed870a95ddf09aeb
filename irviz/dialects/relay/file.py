"""The .relay file: Relay's text format, with the constants in its metadata section."""

from pathlib import Path

from irviz import text
from irviz.dialects.relay.dump_types import typed_as_written, with_placeholder_types
from irviz.formats.files import atomic_write
from irviz.ir import Call, IRModule, post_order
from irviz.ir.errors import IRVizError, LoadError, SaveError
from irviz.passes.inlining import with_separate_parameters
from irviz.runtime.limits import OutOfMemoryError, claim_memory, static_bytes
from irviz.text.parsing import MAX_PROGRAM_SIZE, program_size
from irviz.text.spelling import constants_among

MAX_FILE_SIZE = 2**32
_LONGEST_MARK = 100
# The peaks of memory, as measured: for a program's text, and for the constants behind it.
_BYTES_PER_CHARACTER, _COPIES_OF_METADATA = 45, 5


def read(path: Path) -> IRModule:
    """The module in a saved file or a dump, which may be ill-typed or lack its constants."""
    try:
        source = _text_of(path)
        module = text.parse(source, lenient=True)
    except LoadError as error:
        error.args = (f"cannot open {path}: {error}",)
        raise
    except OutOfMemoryError as error:
        raise LoadError(f"cannot open {path}: {error}") from None
    if not module.items():
        raise LoadError(f"cannot open {path}: it holds no function")
    module = with_placeholder_types(module)
    return typed_as_written(module) if "/* ty=" in source else module


def write(module: IRModule, path: Path) -> None:
    """Save `module` so that it reloads equal, bit for bit and with its source names."""
    try:
        in_base64 = _constant_bytes(module) * 4 // 3
        _check_size(in_base64, SaveError)
        claim_memory(_COPIES_OF_METADATA * in_base64)
        data = text.exact_text(with_separate_parameters(module)).encode()
        _check_size(len(data), SaveError)
    except IRVizError as error:
        raise SaveError(f"cannot write {path}: {error}") from error
    with atomic_write(path) as file:
        file.write(data)


def _check_size(size: int, error: type[IRVizError]) -> None:
    if size > MAX_FILE_SIZE:
        raise error(f"at {size:,} bytes, it is past the limit of {MAX_FILE_SIZE >> 30} GiB")


def _constant_bytes(module: IRModule) -> int:
    nodes = post_order(module.functions.values())
    attributes = [tuple(node.attrs.values()) for node in nodes if isinstance(node, Call)]
    tensors = [constant.tensor for constant in constants_among((*nodes, *attributes))]
    return sum(static_bytes(tensor.type) for tensor in tensors if tensor.missing is None)


def _text_of(path: Path) -> str:
    try:
        _check_size(size := path.stat().st_size, LoadError)
        with path.open(encoding="utf-8-sig") as file:
            # A program that is past its limit is refused without reading the rest.
            source = file.read(MAX_PROGRAM_SIZE + _LONGEST_MARK)
            program = program_size(source)
            claim_memory(_BYTES_PER_CHARACTER * program + _COPIES_OF_METADATA * (size - program))
            source += file.read()
    except UnicodeDecodeError:
        raise LoadError(
            "it is not UTF-8 text; if it is a Relay program, save it as UTF-8"
        ) from None
    except OSError as error:
        raise LoadError(str(error.strerror).lower()) from None
    if not source or source.isspace():
        raise LoadError("it is empty")
    return source
