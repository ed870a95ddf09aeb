"""What a notebook shows above a repair's graph: the outcome, the table, and error against size."""

import math
from collections.abc import Callable, Iterator
from html import escape
from pathlib import Path

from irviz.precision import Repair
from irviz.precision.result import byte_count, percent

_WIDTH, _HEIGHT = 420, 236
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 400, 26, 196
_STYLE = Path(__file__).with_suffix(".css").read_text("utf-8")


def summary(repair: Repair) -> str:
    """HTML that needs no script."""
    heading, *rows = repair.rows()
    table = _row(heading, "columnheader") + "".join(_row(row, "cell") for row in rows)
    notes = "".join(f'<div class="iv-note">{escape(note)}</div>' for note in repair.notes)
    return (
        f'<div class="irviz-repair tex2jax_ignore"><style>{_STYLE}</style>'
        f"<b>{escape(repair.headline)}</b>"
        f'<div class="iv-both"><div class="iv-table" role="table">{table}</div>{plot(repair)}</div>'
        f"{notes}</div>"
    )


def plot(repair: Repair) -> str:
    """Error against size as nodes are kept, as SVG. A NaN or Inf is drawn at the top."""
    sizes = [step.size for step in repair.steps]
    errors = [repair.max_error, *(step.error for step in repair.steps)]
    finite = [error for error in errors if 0 < error < math.inf] or [0.01]
    margin = (max(sizes) - min(sizes)) * 0.05 or max(sizes) * 0.05 or 1
    across = _scale(min(sizes) - margin, max(sizes) + margin, _LEFT, _RIGHT)
    levels, height = _error_axis(min(finite), max(finite))
    parts = [_text(0, 12, "Error", "start")]
    for level in levels:
        parts += [
            _line(height(level), "iv-grid"),
            _text(_LEFT - 6, height(level) + 4, percent(level), "end"),
        ]
    for size in _round_numbers(min(sizes) - margin, max(sizes) + margin):
        parts.append(_text(across(size), _BOTTOM + 16, byte_count(size, digits=4), "middle"))
    parts.append(
        _text((_LEFT + _RIGHT) / 2, _HEIGHT - 4, "Size of the weights, as nodes are kept", "middle")
    )
    goal = height(repair.max_error)
    parts += [_line(goal, "iv-goal"), _text(_LEFT + 4, goal - 4, "goal", "start")]
    points = [(across(step.size), height(step.error)) for step in repair.steps]
    parts.append(f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}"/>')
    count = 0
    for (x, y), step in zip(points, repair.steps, strict=True):
        count += len(step.nodes)
        tip = f"{count} kept: {percent(step.error)}, {byte_count(step.size)}"
        parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.5"><title>{tip}</title></circle>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" role="img" '
        f'aria-label="Error against size">{"".join(parts)}</svg>'
    )


def _error_axis(low: float, high: float) -> tuple[list[float], Callable[[float], float]]:
    """The errors to mark, and the height of any. The scale is logarithmic if they lie far apart."""
    if high < 20 * low:
        linear = _scale(0, high * 1.1, _BOTTOM, _TOP)
        return list(_round_numbers(0, high * 1.1)), lambda error: max(linear(error), _TOP)
    least, most = math.floor(math.log10(low)), math.log10(high) + 0.2
    by_power = _scale(least, most, _BOTTOM, _TOP)
    powers = range(least, math.floor(most) + 1, math.ceil((most - least) / 5))

    def height(error: float) -> float:
        return max(by_power(math.log10(max(error, 10.0**least))), _TOP)

    return [10.0**power for power in powers], height


def _scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    return lambda value: start + (end - start) * (value - low) / (high - low)


def _round_numbers(low: float, high: float) -> Iterator[float]:
    unit = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= 5)
    return (n * step for n in range(math.ceil(max(low, 0) / step), math.floor(high / step) + 1))


def _row(cells: tuple[str, ...], role: str) -> str:
    return f'<div role="row">{"".join(f"<div role={role}>{escape(c)}</div>" for c in cells)}</div>'


def _line(y: float, kind: str) -> str:
    return f'<line class="{kind}" x1="{_LEFT}" x2="{_RIGHT}" y1="{y:.1f}" y2="{y:.1f}"/>'


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{text}</text>'
