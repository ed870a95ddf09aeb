"""Faults between PyTorch models and their ONNX exports: is the right line blamed?"""
