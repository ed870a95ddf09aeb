"""The pass debugger: traces, comparisons, and the reproducers of what they find."""

from irviz.debug.comparison import Comparison, compare
from irviz.debug.divergence import Divergence
from irviz.debug.end_to_end import OutputCheck
from irviz.debug.findings import Finding
from irviz.debug.measures import TensorError
from irviz.debug.nan import find_nan
from irviz.debug.pairs import TensorPair
from irviz.debug.steps import Event, Step, Trace
from irviz.debug.tracing import TraceInstrument, trace

__all__ = [
    "Comparison",
    "Divergence",
    "Event",
    "Finding",
    "OutputCheck",
    "Step",
    "TensorError",
    "TensorPair",
    "Trace",
    "TraceInstrument",
    "compare",
    "find_nan",
    "trace",
]
