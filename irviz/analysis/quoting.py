"""One line of text for any expression of a function, for reports that quote many."""

from irviz import text
from irviz.ir import Constant, Expr, Function, GlobalVar, If, IRModule, Let, Var
from irviz.text.spelling import Speller, Style

_LONGEST_SHOWN_CONSTANT = 8


class _SpellerOfIds(Speller):
    """Writes a weight by its ID: a report has no metadata section for `meta[...]` to point to."""

    def __init__(self, numbering: text.Numbering) -> None:
        super().__init__(Style(annotate=lambda _: ""))
        self.enter(numbering.layout)
        self._ids = numbering.ids

    def reference(self, expr: Expr) -> str:
        spelt = super().reference(expr)
        return f"%{self._ids[expr]}" if spelt.startswith("meta[") else spelt


class Quoter:
    """Quotes the expressions of one function as `%N = ...`, each in constant time."""

    def __init__(self, module: IRModule, function: str) -> None:
        self.numbering = text.number(module, function)
        self._speller = _SpellerOfIds(self.numbering)

    def quote(self, expr: Expr) -> str:
        """The expression with its ID, and its name in the file if it has one."""
        name = expr.span and (expr.span.name or expr.span.tensor)
        source = f"  /* {name} */" if name and not isinstance(expr, Var) else ""
        return f"%{self.numbering.ids[expr]} = {self._text(expr)}{source}"

    def _text(self, expr: Expr) -> str:
        speller = self._speller
        match expr:
            case If():
                branches = map(self._id, (expr.true_branch, expr.false_branch))
                return f"if ({speller.reference(expr.cond)}) {' else '.join(branches)}"
            case Let():
                return f"let {speller.reference(expr.var)} = {self._id(expr.value)}"
            case Function():
                parts = [*map(speller.reference, expr.params), *speller.attributes(expr.attrs)]
                return f"fn ({', '.join(parts)}) {{ {self._id(expr.body)} }}"
            case Var():
                return speller.reference(expr)
            case Constant():
                kind = "default" if expr.input_name else "constant"
                return f"{kind} {expr.tensor.type}{_elements(expr)}"
            case GlobalVar():
                return speller.reference(expr)
        return speller.simple(expr)

    def _id(self, expr: Expr) -> str:
        return f"%{self.numbering.ids[expr]}"


def _elements(constant: Constant) -> str:
    size = getattr(constant.tensor.type, "size", None)
    is_small = isinstance(size, int) and size <= _LONGEST_SHOWN_CONSTANT
    return f" {constant.array.tolist()}" if is_small and constant.tensor.missing is None else ""
