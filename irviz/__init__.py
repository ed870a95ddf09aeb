"""irviz, the debugger for tensor graphs.

Public names load on first use, so that importing the package stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from irviz.analysis.diffing import diff as diff
    from irviz.analysis.extraction import extract as extract
    from irviz.analysis.summary import summary as summary
    from irviz.analysis.typing import types as types
    from irviz.analysis.why_dynamic import why_dynamic as why_dynamic
    from irviz.debug import TraceInstrument as TraceInstrument
    from irviz.debug import compare as compare
    from irviz.debug import find_nan as find_nan
    from irviz.debug import onnx_pass as onnx_pass
    from irviz.debug import trace as trace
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
    from irviz.runtime import run as run
    from irviz.runtime import sample_inputs as sample_inputs
    from irviz.runtime import values as values
    from irviz.view import show as show

__version__ = "0.1.0"

_HOMES = {
    "IRModule": "irviz.ir",
    "IRVizError": "irviz.ir.errors",
    "TVMError": "irviz.ir.errors",
    "TraceInstrument": "irviz.debug",
    "compare": "irviz.debug",
    "StillDynamicWarning": "irviz.passes",
    "cpu": "irviz.nd",
    "device": "irviz.nd",
    "diff": "irviz.analysis.diffing",
    "extract": "irviz.analysis.extraction",
    "find": "irviz.patterns",
    "find_nan": "irviz.debug",
    "load": "irviz.formats",
    "onnx_pass": "irviz.debug",
    "make_static": "irviz.passes",
    "run": "irviz.runtime",
    "sample_inputs": "irviz.runtime",
    "save": "irviz.formats",
    "show": "irviz.view",
    "summary": "irviz.analysis.summary",
    "trace": "irviz.debug",
    "types": "irviz.analysis.typing",
    "values": "irviz.runtime",
    "why_dynamic": "irviz.analysis.why_dynamic",
}
_SUBMODULES = ("backend", "instrument", "ir", "nd", "relay", "te", "testing", "tir", "transform")

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"irviz.{name}")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'irviz' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES, "__version__"]
