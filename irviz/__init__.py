"""irviz, the debugger for tensor graphs: ONNX and Relay, in a notebook.

    mod = irviz.load("model.onnx")
    irviz.show(mod, inputs=irviz.sample_inputs(mod))

Open and save:   load, save, capture
Look:            show, types, summary, find
Compute:         run, values, sample_inputs
Change:          make_static, why_dynamic, extract, diff
Find a fault:    compare, trace, find_nan, verify
Mend precision:  repair
TVM's names:     import irviz as tvm; from irviz import relay
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from irviz import backend as backend
    from irviz import error as error
    from irviz import instrument as instrument
    from irviz import ir as ir
    from irviz import nd as nd
    from irviz import relay as relay
    from irviz import target as target
    from irviz import te as te
    from irviz import testing as testing
    from irviz import tir as tir
    from irviz import transform as transform
    from irviz.analysis.diffing import diff as diff
    from irviz.analysis.extraction import extract as extract
    from irviz.analysis.typing import types as types
    from irviz.analysis.verification import verify as verify
    from irviz.analysis.why_dynamic import why_dynamic as why_dynamic
    from irviz.debug import TraceInstrument as TraceInstrument
    from irviz.debug import compare as compare
    from irviz.debug import find_nan as find_nan
    from irviz.debug import trace as trace
    from irviz.dialects.onnx.model_pass import onnx_pass as onnx_pass
    from irviz.formats import load as load
    from irviz.formats import save as save
    from irviz.ir import IRModule as IRModule
    from irviz.ir.errors import IRVizError as IRVizError
    from irviz.ir.errors import TVMError as TVMError
    from irviz.nd import cpu as cpu
    from irviz.nd import device as device
    from irviz.passes import StillDynamicWarning as StillDynamicWarning
    from irviz.passes import make_static as make_static
    from irviz.patterns import find as find
    from irviz.precision import repair as repair
    from irviz.runtime import run as run
    from irviz.runtime import sample_inputs as sample_inputs
    from irviz.runtime import values as values
    from irviz.runtime.captures import capture as capture
    from irviz.runtime.summary import summary as summary
    from irviz.view import show as show

__version__ = "0.1.0"

# Public names load on first use, so that importing the package stays quick.
_HOMES = {
    "IRModule": "irviz.ir",
    "IRVizError": "irviz.ir.errors",
    "StillDynamicWarning": "irviz.passes",
    "TVMError": "irviz.ir.errors",
    "TraceInstrument": "irviz.debug",
    "capture": "irviz.runtime.captures",
    "compare": "irviz.debug",
    "cpu": "irviz.nd",
    "device": "irviz.nd",
    "diff": "irviz.analysis.diffing",
    "extract": "irviz.analysis.extraction",
    "find": "irviz.patterns",
    "find_nan": "irviz.debug",
    "load": "irviz.formats",
    "make_static": "irviz.passes",
    "onnx_pass": "irviz.dialects.onnx.model_pass",
    "repair": "irviz.precision",
    "run": "irviz.runtime",
    "sample_inputs": "irviz.runtime",
    "save": "irviz.formats",
    "show": "irviz.view",
    "summary": "irviz.runtime.summary",
    "trace": "irviz.debug",
    "types": "irviz.analysis.typing",
    "values": "irviz.runtime",
    "verify": "irviz.analysis.verification",
    "why_dynamic": "irviz.analysis.why_dynamic",
}
_SUBMODULES = (
    "backend", "error", "instrument", "ir", "nd", "relay", "target", "te", "testing", "tir",
    "transform",
)  # fmt: skip

__all__ = sorted(_HOMES)


def _load(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module 'irviz' has no attribute {name!r}")
    if name not in _HOMES and name not in _SUBMODULES:
        return import_module("irviz.ir.out_of_scope").missing_names(__name__)(name)
    from irviz.ir.interrupts import uninterrupted

    with uninterrupted():
        module = import_module(_HOMES.get(name, f"irviz.{name}"))
    return module if name in _SUBMODULES else getattr(module, name)


class _LeftOutModules:
    """Asked last, so that TVM's code can import a module that irviz leaves out."""

    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> Any:
        if not name.startswith("irviz."):
            return None
        return import_module("irviz.ir.out_of_scope").left_out_module(name)


sys.meta_path.append(_LeftOutModules())

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:
    __getattr__ = _load


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES, "__version__"]
