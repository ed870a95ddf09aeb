"""A comparison as text and as JSON."""

from __future__ import annotations

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from irviz.debug.end_to_end import OutputCheck
from irviz.debug.findings import Finding
from irviz.debug.measures import TensorError
from irviz.debug.pairs import TensorPair
from irviz.ir.source import shareable_path

if TYPE_CHECKING:
    from irviz.debug.comparison import Comparison

_MOST_OUTPUTS, _MOST_LAYERS = 8, 5


def as_text(comparison: Comparison) -> str:
    """The verdict, each output's error, the worst layers, and what was and was not checked."""
    outputs = sorted(comparison.outputs, key=lambda check: bool(check.error and check.error.agrees))
    lines = [_headline(comparison), *map(_output_line, outputs[:_MOST_OUTPUTS])]
    if rest := outputs[_MOST_OUTPUTS:]:
        agreeing = sum(bool(check.error and check.error.agrees) for check in rest)
        lines.append(f"Of {len(rest)} more outputs, {agreeing} agree.")
    if worst := _worst_layers(comparison):
        lines.append("Largest local errors, each made on the reference's inputs:")
        lines += [f"  {pair.made.relative:8.3g}  %{pair.id} {pair.name}" for pair in worst]
        if comparison.first and comparison.first.kind == "precision":
            lines.append(
                "That is not harm to the outputs: irviz.repair finds what to keep precise."
            )
    checked = comparison.checked
    feeds = _counted(checked.feeds, "seeded sample" if checked.sampled else "feed")
    lines.append(
        f"Checked: {checked.paired} of {checked.nodes} tensors had a counterpart, on {feeds}."
    )
    lines += [f"Not checked: {sentence}" for sentence in comparison.unchecked]
    lines += [f"Note: {sentence}" for sentence in comparison.notes]
    return "\n".join(lines)


def as_json(comparison: Comparison) -> dict[str, Any]:
    """The same, as data."""
    found = None
    if (first := comparison.first) is not None:
        found = finding_as_json(first) | figures(first.error)
        found |= {name: getattr(first, name) for name in ("kind", "reference_id", "step")}
        found |= {"inserted": [*first.inserted], "feed": comparison.feed_index}
    return {
        "verdict": ("agree", "diverge", "unchecked")[comparison.exit_code],
        "exit_code": comparison.exit_code,
        "first": found,
        "outputs": [
            {
                "name": check.name,
                "id": check.id,
                "error": check.error and figures(check.error) | {"agrees": check.error.agrees},
                "problem": check.problem or None,
            }
            for check in comparison.outputs
        ],
        "worst": [
            {"id": p.id, "name": p.name, "made": figures(p.made), "total": figures(p.total)}
            for p in _worst_layers(comparison)
        ],
        "checked": comparison.checked._asdict(),
        "unchecked": comparison.unchecked,
        "notes": comparison.notes,
    }


def finding_as_json(finding: Finding) -> dict[str, Any]:
    """The place and the reason, as data."""
    source = finding.source
    return {name: getattr(finding, name) for name in ("id", "name", "function", "reason")} | {
        "trips": [*finding.trips],
        "source": source and asdict(source) | {"file": shareable_path(source.file)},
    }


def figures(error: TensorError) -> dict[str, Any]:
    """JSON has no infinity, so an error that cannot be measured is null."""
    numbers = {name: getattr(error, name) for name in ("absolute", "relative", "cosine")}
    return {name: value if math.isfinite(value) else None for name, value in numbers.items()}


def _worst_layers(comparison: Comparison) -> list[TensorPair]:
    """Ranking takes another run, which models that agree are spared."""
    pairs = comparison.pairs.values() if comparison.exit_code == 1 else ()
    sources = sorted((p for p in pairs if not p.made.agrees), key=lambda p: -p.made.relative)
    # A tensor's integers and their floats have one counterpart, which is listed once.
    worst: dict[int, TensorPair] = {}
    for pair in sources:
        worst.setdefault(pair.reference_id, pair)
    return list(worst.values())[:_MOST_LAYERS]


def _headline(comparison: Comparison) -> str:
    first, checked = comparison.first, comparison.checked
    if first is None and comparison.unchecked:
        return f"{checked.paired} paired tensors and the outputs agree, but a part was not checked."
    if first is None:
        return f"No divergence: {checked.paired} paired tensors agree, up to rounding."
    if first.kind == "unchecked":
        return f"No verdict: cannot check {first}"
    outputs_agree = all(check.error and check.error.agrees for check in comparison.outputs)
    lines = [f"First divergence at {first}", f"Kind: {first.kind}."]
    if checked.feeds > 1:
        lines[1] += f" It shows on feed {comparison.feed_index}, counting from 0."
    return "\n".join(lines) + (
        " The outputs agree." if outputs_agree and first.kind != "interface" else ""
    )


def _output_line(check: OutputCheck) -> str:
    error = check.error
    if error is None:
        outcome = f"not checked: {check.problem}"
    elif error.absolute == math.inf:
        outcome = "differs: in shape, by a NaN or Inf, or by having no value"
    elif error.absolute:
        outcome = f"{'agrees' if error.agrees else 'differs'}: {error}"
    else:
        outcome = "is equal"
    return f"Output {check.name!r} {'was ' * (error is None)}{outcome}."


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
