"""The .relay file: Relay's text format, with the constants in its metadata section."""

from pathlib import Path

from irviz import text
from irviz.analysis.inference import infer
from irviz.analysis.typing import typed_module
from irviz.formats.files import atomic_write
from irviz.ir import UNKNOWN, Constant, Expr, Function, IRModule, TensorData, Var, post_order
from irviz.ir.errors import IRVizError, LoadError, SaveError, TypeInferenceError
from irviz.ir.rewriting import substitute

MAX_FILE_SIZE = 2**32


def read(path: Path) -> IRModule:
    """The module in a saved file or a dump, which may be ill-typed or lack its constants."""
    source = _text_of(path)
    if not source or source.isspace():
        raise LoadError(f"cannot open {path}: it is empty")
    try:
        module = text.parse(source, lenient=True)
    except LoadError as error:
        error.args = (f"cannot open {path}: {error}",)
        raise
    if not module.items():
        raise LoadError(f"cannot open {path}: it holds no function")
    module = _with_placeholder_types(module)
    return _typed_as_written(module) if "/* ty=" in source else module


def write(module: IRModule, path: Path) -> None:
    """Save `module` so that it reloads equal, bit for bit and with its source names."""
    try:
        data = text.exact_text(module).encode()
    except IRVizError as error:
        raise SaveError(f"cannot write {path}: {error}") from error
    if len(data) > MAX_FILE_SIZE:
        raise SaveError(f"cannot write {path}: it would pass the limit of {MAX_FILE_SIZE:,} bytes")
    with atomic_write(path) as file:
        file.write(data)


def _text_of(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_SIZE:
            raise LoadError(f"cannot open {path}: it is past the limit of {MAX_FILE_SIZE:,} bytes")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise LoadError(
            f"cannot open {path}: it is not UTF-8 text (see byte {error.start}); "
            "if it is a Relay program, save it as UTF-8"
        ) from None
    except OSError as error:
        raise LoadError(f"cannot open {path}: {error.strerror}") from None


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
    result = IRModule()
    for variable, function in module.functions.items():
        replaced = substitute(function, replacements)
        assert isinstance(replaced, Function)
        result[variable] = replaced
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
