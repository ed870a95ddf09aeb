"""The parts of TVM that irviz leaves out, and the error that says so."""

from collections.abc import Callable
from typing import Any

from irviz.ir.errors import IRVizError

_LEFT_OUT = {
    "algebraic data types": (
        "Clause Constructor GlobalTypeVar Match Pattern PatternConstructor PatternTuple PatternVar "
        "PatternWildcard Prelude TypeCall TypeData adt prelude"
    ),
    "references": "RefCreate RefRead RefType RefWrite RelayRefType",
    "gradients": "FirstOrderGradient LazyGradientInit check_grad gradient",
    "quantised (qnn) ops": "qnn quantize",
    "generic functions": "ShapeVar TypeConstraint TypeKind TypeRelation TypeVar",
    "compiling and scheduling": (
        "build build_config compute create_schedule optimize placeholder reduce_axis vm"
    ),
}
_FEATURE_OF = {name: feature for feature, names in _LEFT_OUT.items() for name in names.split()}


class OutOfScopeError(IRVizError):
    """A name that irviz leaves out. As an AttributeError, `import` would hide its message."""


def refuse_missing_names(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for `module` that tells what is left out from what is misspelt."""

    def refuse(name: str) -> Any:
        if name in _FEATURE_OF:
            raise OutOfScopeError(
                f"{module}.{name} is not available: {_FEATURE_OF[name]} are out of scope for irviz"
            )
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return refuse
