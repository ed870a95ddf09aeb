"""ONNX: models open one to one as `onnx.*` ops, and modules save as models."""

from irviz.formats.onnx.reader import read

__all__ = ["read"]
