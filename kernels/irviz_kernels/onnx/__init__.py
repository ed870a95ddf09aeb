"""Kernels for the ONNX ops that have no form in Relay's. Their keywords are ONNX's attributes.

A kernel raises NotImplementedError for what it does not handle, and ValueError for bad data.
"""
