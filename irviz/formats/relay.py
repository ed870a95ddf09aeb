"""The .relay file: Relay's text format, with the constants in its metadata section."""

from collections.abc import Callable
from pathlib import Path

from irviz import text
from irviz.analysis.inference import infer
from irviz.analysis.typing import typed_module
from irviz.formats.files import atomic_write
from irviz.ir import UNKNOWN, Call, Constant, Expr, Function, IRModule, TensorData, Var, post_order
from irviz.ir.errors import IRVizError, LoadError, SaveError, TypeInferenceError
from irviz.ir.rewriting import substitute
from irviz.passes.inlining import with_own_parameters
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
    module = _with_placeholder_types(module)
    return _typed_as_written(module) if "/* ty=" in source else module


def write(module: IRModule, path: Path) -> None:
    """Save `module` so that it reloads equal, bit for bit and with its source names."""
    try:
        in_base64 = _constant_bytes(module) * 4 // 3
        _check_size(in_base64, SaveError)
        claim_memory(_COPIES_OF_METADATA * in_base64)
        data = text.exact_text(_with_each(module, _separated)).encode()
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


def _with_placeholder_types(module: IRModule) -> IRModule:
    """An untyped dump gives no type for a missing constant, but its user may: a weight's, say."""
    functions = [function for _, function in module.items()]
    stand_ins = {
        node: Var("constant")
        for node in post_order(functions)
        if isinstance(node, Constant) and node.tensor.type == UNKNOWN
    }
    if not stand_ins:
        return module
    inference = infer(_substituted(module, dict(stand_ins.items())))
    typed: dict[Expr, Expr] = {
        node: Constant(TensorData(inference.type(var), missing=node.tensor.missing), node.span)
        for node, var in stand_ins.items()
    }
    return _substituted(module, typed)


def _substituted(module: IRModule, replacements: dict[Expr, Expr]) -> IRModule:
    return _with_each(module, lambda function: substitute(function, replacements))


def _separated(function: Function) -> Function:
    """The text names a node once, though under a shared parameter it has a value per function."""
    return with_own_parameters(function, post_order(function))


def _with_each(module: IRModule, change: Callable[[Function], Expr]) -> IRModule:
    result = IRModule()
    for variable, function in module.functions.items():
        changed = change(function)
        assert isinstance(changed, Function)
        result[variable] = changed
    return result


def _typed_as_written(module: IRModule) -> IRModule:
    """`module` with its types, if it is well typed and they add nothing to its declarations."""
    try:
        typed = typed_module(module)
    except TypeInferenceError:
        return module
    return typed if _declarations(typed) == _declarations(module) else module


def _declarations(module: IRModule) -> list[object]:
    return [
        node.type_annotation if isinstance(node, Var) else node.ret_type
        for _, function in module.items()
        for node in post_order(function)
        if isinstance(node, Var | Function)
    ]
