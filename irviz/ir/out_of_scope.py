"""The parts of TVM that irviz leaves out, and the errors that say so."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from irviz.ir.errors import IRVizError

# Python names, op names and keywords of the text format, as shell patterns.
_LEFT_OUT = {
    "algebraic data types": (
        "Clause Constructor GlobalTypeVar Match Pattern PatternConstructor PatternTuple PatternVar "
        "PatternWildcard Prelude TypeCall TypeData adt match prelude type"
    ),
    "references": "RefCreate RefRead RefType RefWrite RelayRefType ref ref_read ref_write",
    "gradients": (
        "FirstOrderGradient LazyGradientInit grad gradient *_grad *_backward_weight collapse_sum_*"
    ),
    "quantised (qnn) ops": "qnn qnn.* quantize",
    "generic functions": "ShapeVar TypeConstraint TypeKind TypeRelation TypeVar",
    "the other example networks": "dcgan densenet dqn inception_v3 resnet_3d squeezenet vgg",
    "compiling and scheduling": (
        "PrimFunc build build_config compute create_schedule optimize placeholder reduce_axis vm"
    ),
}


class OutOfScopeError(IRVizError):
    """A name that irviz leaves out. As an AttributeError, `import` would hide its message."""


def why_left_out(name: str) -> str | None:
    """The reason, if `name` belongs to a part of TVM that irviz leaves out."""
    for feature, patterns in _LEFT_OUT.items():
        if any(fnmatchcase(name, pattern) for pattern in patterns.split()):
            return f"{feature} are out of scope for irviz"
    return None


def why_unknown_op(name: str, advice: str | None = None) -> str:
    """The message for an op that is not declared. `advice` is for one that is not left out."""
    reason = why_left_out(name) or advice
    return f"there is no op called {name!r}" + (f": {reason}" if reason else "")


def missing_name(module: str, name: str) -> Exception:
    """The error for a name that `module` lacks. It tells what is left out from what is misspelt."""
    if not name.startswith("_") and (reason := why_left_out(name)):
        return OutOfScopeError(f"{module}.{name} is not available: {reason}")
    return AttributeError(f"module {module!r} has no attribute {name!r}")


def refuse_missing_names(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for `module` that raises `missing_name`."""

    def refuse(name: str) -> Any:
        raise missing_name(module, name)

    return refuse
