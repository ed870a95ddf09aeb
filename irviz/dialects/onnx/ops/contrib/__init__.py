"""The ops that ONNX Runtime adds to ONNX, which its optimisers and quantisers write.

Each needs a line in `signatures.py`, since onnx has no schema for it.
"""
