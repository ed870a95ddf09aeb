"""The parts of TVM that irviz leaves out, and the errors that say so."""

from collections.abc import Callable, Container
from fnmatch import fnmatchcase
from functools import cache, partial
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from irviz.ir.errors import IRVizError

# Python names, op names and keywords of the text format, as shell patterns.
_LEFT_OUT = {
    "algebraic data types": (
        "Clause Constructor GlobalTypeVar Match Pattern PatternConstructor PatternTuple PatternVar "
        "PatternWildcard Prelude TypeCall TypeData adt count make_nat_* match nat prelude type"
    ),
    "references": "RefCreate RefRead RefType RefWrite RelayRefType ref ref_read ref_write",
    "gradients": (
        "FirstOrderGradient LazyGradientInit grad gradient *_grad *_backward_weight collapse_sum_*"
    ),
    "quantised (qnn) ops": "qnn qnn.* quantize",
    "generic functions": "ShapeVar TypeConstraint TypeKind TypeRelation TypeVar",
    "the other example networks": (
        "dcgan densenet dqn inception_v3 lstm resnet_3d squeezenet synthetic vgg"
    ),
    "TVM's other passes": (
        "AlterOpLayout AnnotateTarget BackwardFoldScaleAxis CanonicalizeCast CanonicalizeOps "
        "CombineParallel* ConvertLayout Defunctionalization EtaExpand FakeQuantizationToInteger "
        "FastMath FlattenAtrousConv FoldExplicitPadding FoldScaleAxis ForwardFoldScaleAxis Inline "
        "LambdaLift Legalize MergeCompilerRegions PartialEvaluate PartitionGraph PlanDevices "
        "SplitArgs ToBasicBlockNormalForm ToCPS ToMixedPrecision to_cps un_cps"
    ),
    "compiling and scheduling": (
        "PrimFunc auto_scheduler autotvm backend build build_config compute contrib "
        "create_schedule lower meta_schedule optimize placeholder reduce_axis script temp_op_attr "
        "topi vm"
    ),
}


class OutOfScopeError(IRVizError):
    """A part of TVM that irviz leaves out was used."""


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


class LeftOut(type):
    """Stands for a name that is left out. It imports, has no instances, and fails if called."""

    _reason: str

    def __call__(cls, *args: Any, **options: Any) -> NoReturn:
        raise OutOfScopeError(f"{cls.__name__} is not available: {cls._reason}")

    def __getattr__(cls, name: str) -> Any:
        return _stand_in(cls.__name__, name, cls._reason)


def _why_no_python_name(name: str) -> str | None:
    # The keyword declares an algebraic data type, but `tvm.ir.type` holds the ordinary ones.
    return None if name == "type" else why_left_out(name)


@cache
def _stand_in(owner: str, name: str, reason: str | None) -> LeftOut:
    if reason is None or name.startswith("_"):
        raise AttributeError(f"module {owner!r} has no attribute {name!r}")
    return LeftOut(f"{owner}.{name}", (), {"_reason": reason})


def missing_names(module: str, submodules: Container[str] = ()) -> Callable[[str], Any]:
    """A `__getattr__` for `module`: it imports `submodules`, and stands in for what is left out."""

    def find(name: str) -> Any:
        if name in submodules:
            return import_module(f"{module}.{name}")
        return _stand_in(module, name, _why_no_python_name(name))

    return find


def left_out_module(name: str) -> ModuleSpec | None:
    """If the module `name` is left out, or is under one that is: a package of stand-ins."""
    reason = next(filter(None, map(_why_no_python_name, name.split("."))), None)
    return ModuleSpec(name, _StandInLoader(reason), is_package=True) if reason else None


class _StandInLoader(Loader):
    def __init__(self, reason: str) -> None:
        self._reason = reason

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_stand_in, module.__name__, reason=self._reason)
