"""A small picture for a cell's output, which shows wherever the widget is not alive.

It has a few boxes around what matters most, and a strip that says where in the graph they are.
"""

from __future__ import annotations

from collections import Counter
from html import escape

from irviz.ir import Call, Constant, Expr, Op, Var
from irviz.view import labels
from irviz.view.colours import COLOURS, FAINT, FONT, INK, WIRE, tint
from irviz.view.scene import Scene

_WIDTH, _MARGIN = 780, 16
_COLUMNS, _MOST_ROWS = 6, 3
_BOX_WIDTH, _BOX_HEIGHT, _COLUMN_STEP, _ROW_STEP = 108, 34, 128, 46
_STRIP_CELLS = 62


def still(scene: Scene) -> str:
    """The picture, as SVG. It needs no other program, and its size does not grow with the graph."""
    subject, (states, focus) = scene.subjects[-1], _states(scene)
    rows = [row for row, expr in enumerate(subject.exprs) if not isinstance(expr, Constant)]
    rows = [row for row in rows if not isinstance(subject.exprs[row], Var)] or [0]

    def colour(row: int) -> str:
        return COLOURS[states.get(row, "same") if states else _family(subject.exprs[row])]

    middle = rows.index(focus) if focus in rows else 0
    for start in range(max(0, middle - _COLUMNS // 2), middle + 1):
        places = _placed([subject.exprs[row] for row in rows[start:][: _COLUMNS * _MOST_ROWS]])
        if subject.exprs[rows[middle]] in places:
            break
    height = max(line for _, line in places.values()) * _ROW_STEP + _BOX_HEIGHT + 122
    corners = {
        expr: (_MARGIN + column * _COLUMN_STEP, 62 + line * _ROW_STEP)
        for expr, (column, line) in places.items()
    }
    parts = [
        f'<rect x=".5" y=".5" width="{_WIDTH - 1}" height="{height - 1}" rx="8" fill="#fff" '
        'stroke="#d8dce2"/>',
        _text(_MARGIN, 26, scene.title, 90, 'font-size="14" font-weight="600"'),
        _text(_MARGIN, 44, _headline(scene, len(rows)), 130, f'fill="{FAINT}"'),
        *(
            _wire(corners[operand], corner)
            for expr, corner in corners.items()
            for operand in dict.fromkeys(expr.children)
            if operand in corners
        ),
    ]
    for expr, (x, y) in corners.items():
        row = subject.rows[expr]
        title = expr.name_hint if isinstance(expr, Var) else labels.op_label(expr)
        type_ = labels.type_label(subject.inference.type(expr))
        parts += [
            f'<rect x="{x}" y="{y}" width="{_BOX_WIDTH}" height="{_BOX_HEIGHT}" rx="6" '
            f'fill="{tint(colour(row))}" stroke="{colour(row)}"/>',
            _text(x + 7, y + 15, f"%{subject.ids[row]} {title.rpartition('.')[2]}", 15),
            _text(x + 7, y + 27, type_, 21, f'font-size="9" fill="{FAINT}"'),
        ]
    cells = min(_STRIP_CELLS, len(rows))
    step = (_WIDTH - 2 * _MARGIN) / cells
    for cell in range(cells if len(rows) > len(places) else 0):
        run = rows[cell * len(rows) // cells : (cell + 1) * len(rows) // cells]
        row = next((each for each in run if each in states), run[len(run) // 2])
        thickness = 10 if any(subject.exprs[each] in places for each in run) else 4
        parts.append(
            f'<path d="M{_MARGIN + cell * step:.0f} {height - 38}h{step - 1:.0f}" '
            f'stroke="{colour(row)}" stroke-width="{thickness}"/>'
        )
    advice = "A still picture. Run the cell to explore the graph."
    parts.append(_text(_MARGIN, height - 14, advice, 90, f'font-size="10" fill="{FAINT}"'))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
        f'viewBox="0 0 {_WIDTH} {height}" font-family="{FONT}" font-size="11" fill="{INK}">'
        f"{''.join(parts)}</svg>"
    )


def _states(scene: Scene) -> tuple[dict[int, str], int | None]:
    """The rows that stand out, each with its colour's name, and the one to show."""
    if scene.fault_row is not None:
        return {scene.fault_row: "error"}, scene.fault_row
    if scene.pairs is None:
        return {}, None
    states = dict.fromkeys(range(len(scene.subjects[-1].exprs)), "added")
    states |= {row: state for _, row, state in scene.pairs}
    states = {row: state for row, state in states.items() if state != "same"}
    return states, min(states, default=None)


def _headline(scene: Scene, nodes: int) -> str:
    if scene.report is None:
        return f"{nodes:,} nodes"
    return scene.subjects[-1].without_folders(str(scene.report).partition("\n")[0])


def _placed(exprs: list[Expr]) -> dict[Expr, tuple[int, int]]:
    """A column and a line for as many of `exprs` as fit, and for the inputs that they read."""
    places: dict[Expr, tuple[int, int]] = {}
    heights = Counter[int]()
    for expr in exprs:
        inputs = [each for each in expr.children if isinstance(each, Var) and each not in places]
        for each in [*dict.fromkeys(inputs[:1]), expr]:
            column = 1 + max((places[c][0] for c in each.children if c in places), default=-1)
            if column == _COLUMNS or heights[column] == _MOST_ROWS:
                return places
            places[each] = column, heights[column]
            heights[column] += 1
    return places


def _family(expr: Expr) -> str:
    if isinstance(expr, Call):
        return str(expr.op.family.value) if isinstance(expr.op, Op) else "control"
    return "input" if isinstance(expr, Var) else "other"


def _wire(source: tuple[int, int], target: tuple[int, int]) -> str:
    x1, x2 = source[0] + _BOX_WIDTH, target[0]
    y1, y2 = (corner[1] + _BOX_HEIGHT // 2 for corner in (source, target))
    # A long wire keeps to the gap between two lines of boxes.
    gap = source[1] + (_BOX_HEIGHT + _ROW_STEP) // 2
    is_long = target[0] - source[0] > _COLUMN_STEP
    way = f"h6V{gap}H{x2 - 6}" if is_long else f"H{x2 - 10}"
    return f'<path d="M{x1} {y1}{way}V{y2}H{x2}" fill="none" stroke="{WIRE}"/>'


def _text(x: int, y: int, text: str, longest: int, style: str = "") -> str:
    text = "".join(each if each.isprintable() else " " for each in text[: longest + 1])
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return f'<text x="{x}" y="{y}" {style}>{escape(text)}</text>'
