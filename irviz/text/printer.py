"""Writes programs as lines of text, following their layout."""

from __future__ import annotations

from irviz.ir import Expr, Function, If, IRModule, Let, Var
from irviz.text import versions
from irviz.text.layout import ATOMS, COMPOUNDS, TextLayout
from irviz.text.names import variable_text
from irviz.text.spelling import Speller, Style
from irviz.text.steps import Step, run
from irviz.text.type_text import type_text

# Past this depth lines are indented no further, which keeps the text linear in the program.
_DEEPEST_INDENT = 100


class Printer:
    """Collects `lines`, and in `defined` the expression that each of them brings in, if any."""

    def __init__(self, style: Style) -> None:
        self.speller = Speller(style)
        self.lines: list[str] = []
        self.defined: list[Expr | None] = []
        self._depth = 0

    def program(self, program: IRModule | Expr) -> str:
        """The text of a module or an expression, without header or metadata."""
        if isinstance(program, Expr):
            self.expression(TextLayout(program), program)
        else:
            for name, function in sorted(program.items(), key=lambda item: item[0]):
                self.definition(TextLayout(function), name, function)
                self._line("")
        return "\n".join(self.lines)

    def expression(self, layout: TextLayout, root: Expr) -> None:
        """Write a bare expression."""
        self._enter(layout)
        run(self._block(layout.top, root))

    def definition(self, layout: TextLayout, name: str, function: Function) -> None:
        """Write a function of a module."""
        self._enter(layout)
        self._line(f"def @{variable_text(name)}")
        run(self._function(function))
        if self.speller.style.exact:
            self.lines[-1] += self.speller.comment(function)

    def _enter(self, layout: TextLayout) -> None:
        self._layout = layout
        self.speller.enter(layout)

    def _line(self, text: str, defined: Expr | None = None) -> None:
        self.lines.append("  " * min(self._depth, _DEEPEST_INDENT) + text)
        self.defined.append(defined)

    def _block(self, statements: list[Expr], result: Expr, *unused: Expr) -> Step[None]:
        yield self._statements(statements)
        for expr in unused:
            self._line(f"unused {self.speller.reference(expr)};")
        self._line("", None if result in self._layout.numbers else result)
        yield self._value(result)

    def _statements(self, statements: list[Expr]) -> Step[None]:
        speller = self.speller
        for expr in statements:
            if isinstance(expr, Var):
                end = "" if speller.style.version == versions.OLD else ";"
                self._line(f"free_var {speller.declaration(expr)}{end}", expr)
            elif isinstance(expr, COMPOUNDS):
                self._line(f"{speller.reference(expr)} = ", expr)
                yield self._bracketed(expr) if isinstance(expr, Let) else self._in_place(expr)
                self.lines[-1] += ";"
            else:
                value = speller.simple(expr) + speller.comment(expr)
                self._line(f"{speller.reference(expr)} = {value};", expr)

    def _value(self, expr: Expr) -> Step[None]:
        if expr in self._layout.numbers or isinstance(expr, ATOMS):
            self.lines[-1] += self.speller.reference(expr)
        else:
            yield self._in_place(expr)

    def _in_place(self, expr: Expr) -> Step[None]:
        if isinstance(expr, Let):
            yield self._lets(expr)
        elif isinstance(expr, If):
            self.lines[-1] += f"if ({self.speller.reference(expr.cond)}) "
            yield self._braced(expr, 0, expr.true_branch)
            self.lines[-1] += " else "
            yield self._braced(expr, 1, expr.false_branch)
        elif isinstance(expr, Function):
            self.lines[-1] += "fn "
            yield self._function(expr)
        else:
            self.lines[-1] += self.speller.simple(expr)
        self.lines[-1] += self.speller.comment(expr)

    def _lets(self, let: Let) -> Step[None]:
        yield self._binding(let)
        while isinstance(let.body, Let) and let.body not in self._layout.numbers:
            yield self._statements(self._layout.blocks[let, 0])
            let = let.body
            self._line("")
            yield self._binding(let)
        yield self._block(self._layout.blocks[let, 0], let.body)

    def _binding(self, let: Let) -> Step[None]:
        self.lines[-1] += f"let {self.speller.declaration(let.var)} = "
        if self.defined[-1] in (let, None):
            is_new = let.value not in self._layout.numbers and not isinstance(let.value, ATOMS)
            self.defined[-1] = let.value if is_new else let.var
        yield self._value(let.value)
        self.lines[-1] += ";"

    def _bracketed(self, let: Let) -> Step[None]:
        self.lines[-1] += "("
        self._depth += 1
        self._line("")
        yield self._lets(let)
        self._depth -= 1
        self._line(")" + self.speller.comment(let))

    def _function(self, function: Function) -> Step[None]:
        speller = self.speller
        parts = [*map(speller.declaration, function.params), *speller.attributes(function.attrs)]
        result = "" if function.ret_type is None else f"-> {type_text(function.ret_type)} "
        self.lines[-1] += f"({', '.join(parts)}) {result}"
        yield self._braced(function, 0, function.body, *function.unused)

    def _braced(self, owner: Expr, position: int, result: Expr, *unused: Expr) -> Step[None]:
        self.lines[-1] += "{"
        self._depth += 1
        yield self._block(self._layout.blocks[owner, position], result, *unused)
        self._depth -= 1
        self._line("}")
