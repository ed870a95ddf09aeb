"""What irviz and Polygraphy say of a case, each with its default settings."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from onnx import ModelProto
from polygraphy.backend.onnxrt import OnnxrtRunner
from polygraphy.comparator import Comparator, IterationResult, RunResults
from polygraphy.logger import G_LOGGER

import irviz
from benchmarks.mutation import outside
from benchmarks.mutation.cases import AFTER_REWRITE, Case, Cases
from benchmarks.mutation.protos import Array
from benchmarks.mutation.subjects import Subject

_TOOLS = {"onnxruntime": "ONNX Runtime"} | {name: name for name in ("onnxsim", "onnxslim", "irviz")}


@dataclass(frozen=True)
class Verdict:
    """`kind` is that of irviz's first divergence, or "agree", or "error" if it raised."""

    subject: Subject
    case: str
    what: str
    move: float
    is_fault: bool
    kind: str
    is_exact: bool
    said: str
    polygraphy_agrees: bool
    polygraphy_ran: bool

    @property
    def is_after_rewrite(self) -> bool:
        return self.case.startswith(AFTER_REWRITE)

    @property
    def tool(self) -> str:
        """What made a right rewrite."""
        return _TOOLS.get(self.case.partition("_")[0], "algebra")

    @property
    def failure(self) -> str | None:
        """Giving no verdict is a failure too, on a fault and on a right rewrite."""
        if not self.is_fault:
            return None if self.kind == "agree" else "false alarm"
        if self.kind in ("agree", "unchecked", "error"):
            return "missed"
        return None if self.is_exact else "wrong node"

    def __str__(self) -> str:
        return (
            f"{self.subject}/{self.case}: {self.failure or 'right'}\n"
            f"  {self.what}, which moves an output by {self.move:.2g}\n"
            f"  {self.kind}: {self.said}"
        )


class Judges:
    """Both tools, holding a subject's original model."""

    def __init__(self, cases: Cases) -> None:
        self._cases, self._reference = cases, irviz.load(cases.model)
        self._polygraphy_reference = self._polygraphy_run(cases.model)

    def verdict(self, case: Case) -> Verdict:
        try:
            first = irviz.compare(self._reference, case.model, self._cases.feed).first
            kind, said = (first.kind, str(first)) if first else ("agree", "no divergence")
        except Exception as error:
            first, kind, said = None, "error", repr(error)
        results = self._polygraphy_reference, self._polygraphy_run(case.model)
        if not (ran := all(result is not None for result in results)):
            results = self._as_result(self._cases.outputs), self._as_result(case.outputs)
        with G_LOGGER.verbosity(G_LOGGER.CRITICAL), np.errstate(all="ignore"):
            runs = RunResults([("before", [results[0]]), ("after", [results[1]])])
            agrees = bool(Comparator.compare_accuracy(runs))
        is_exact = first is not None and first.name in case.culprits
        about = self._cases.subject, case.name, case.what, case.move, bool(case.culprits)
        return Verdict(*about, kind, is_exact, said, agrees, ran)

    def _polygraphy_run(self, model: ModelProto) -> IterationResult | None:
        """None if its runner cannot. Its comparison then gets the outside evaluator's outputs."""
        with (
            suppress(Exception),
            G_LOGGER.verbosity(G_LOGGER.CRITICAL + 1),
            OnnxrtRunner(outside.session(model, outside.Level.ORT_ENABLE_ALL)) as runner,
        ):
            return IterationResult(
                runner.infer(dict(self._cases.feed)), runner.last_inference_time()
            )
        return None

    def _as_result(self, outputs: list[Array]) -> IterationResult:
        names = (value.name for value in self._cases.model.graph.output)
        return IterationResult(dict(zip(names, outputs, strict=True)), runtime=0)
