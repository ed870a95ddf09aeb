"""Repairs beside a brute-force loop around ONNX Runtime's quantisers, and on T5 in float16."""
