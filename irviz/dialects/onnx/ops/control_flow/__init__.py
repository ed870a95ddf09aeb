"""If, Loop, Scan and SequenceMap. Their bodies run one call at a time, outside any jit."""

from irviz.dialects.onnx.ops.control_flow import conditional, loop, scan, sequence_map

__all__ = ["conditional", "loop", "scan", "sequence_map"]
