"""ONNX messages, for those who need no file."""

from irviz.ir.interrupts import uninterrupted

with uninterrupted():
    from irviz.dialects.onnx.writer import to_model

__all__ = ["to_model"]
