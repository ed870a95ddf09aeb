"""The pass debugger: traces, comparisons, and the reproducers of what they find."""

from irviz.debug.comparison import Comparison, TensorPair, compare
from irviz.debug.findings import Divergence, Finding
from irviz.debug.nan import find_nan
from irviz.debug.steps import Event, Step, Trace
from irviz.debug.tolerance import TensorError
from irviz.debug.tracing import TraceInstrument, trace

__all__ = [
    "Comparison",
    "Divergence",
    "Event",
    "Finding",
    "Step",
    "TensorError",
    "TensorPair",
    "Trace",
    "TraceInstrument",
    "compare",
    "find_nan",
    "trace",
]
