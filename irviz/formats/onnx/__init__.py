"""ONNX: models open one to one as `onnx.*` ops, and modules save as models."""

from irviz.ir.interrupts import uninterrupted

with uninterrupted():
    from irviz.formats.onnx.reader import read
    from irviz.formats.onnx.writer import to_model, write

__all__ = ["read", "to_model", "write"]
