"""The child process that computes the ops without a kernel."""

import os
import pickle
import signal
import sys

import numpy as np
import pytest

from irviz.dialects.onnx import onnxruntime_process
from irviz.dialects.onnx.onnxruntime_process import run_model
from irviz.ir.errors import RunError
from tests.support.onnx_models import parse_model

MODEL = parse_model("g (float[1] x) => (float[1] y) { y = Neg(x) }").SerializeToString()


def negated(number):
    return run_model(MODEL, {"x": np.float32([number])})[0].item()


def test_a_crash_is_an_error_and_the_next_node_is_computed(monkeypatch):
    def crash_first(*arguments, dump=pickle.dump):
        onnxruntime_process._children[os.getpid()].send_signal(signal.SIGKILL)
        dump(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(pickle, "dump", crash_first)
        with pytest.raises(RunError, match="ONNX Runtime crashed on it, with status -9"):
            negated(1)
    assert negated(2) == -2


def test_the_answer_to_an_interrupted_request_is_not_taken_for_the_next(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pickle, "load", lambda file: signal.raise_signal(signal.SIGINT))
        negated(1)
    assert negated(2) == -2


def test_a_path_object_on_the_search_path_is_passed_over(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", [*sys.path, tmp_path])
    onnxruntime_process._stop()
    assert negated(2) == -2
