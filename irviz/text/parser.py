"""The grammar of modules, functions, blocks and expressions."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from irviz.ir import (
    ANY,
    Call,
    Expr,
    Function,
    GlobalVar,
    If,
    IRModule,
    Let,
    Op,
    TensorType,
    Tuple,
    TupleGetItem,
    Type,
    Var,
)
from irviz.ir.bodies import check_bodies
from irviz.ir.errors import IRVizError
from irviz.ir.operator import op_for
from irviz.ir.out_of_scope import why_left_out
from irviz.text import op_calls, versions
from irviz.text.names import TYPED_VARIABLE, is_plain_word
from irviz.text.references import References
from irviz.text.steps import Step, run
from irviz.text.tokens import END, Tokens
from irviz.text.type_reader import read_type
from irviz.text.value_reader import ValueReader

# A level takes a kilobyte while it is open. No saved file within MAX_PROGRAM_SIZE is this deep.
MAX_EXPRESSION_DEPTH = 400_000

_PRECEDENCE = {"*": 3, "/": 3, "+": 2, "-": 2, "<": 1, "<=": 1, ">": 1, ">=": 1, "==": 0, "!=": 0}
_is_old_header = re.compile(r"v0\.0\.[1-4]").fullmatch
_is_field_path = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})?").fullmatch


class Parser:
    """Reads one text. Its methods are steps, so nesting costs none of Python's stack."""

    def __init__(self, source: str, table: Mapping[str, Sequence[Any]], lenient: bool) -> None:
        self._tokens = tokens = Tokens(source)
        self._values = ValueReader(tokens, table, lenient)
        self._lenient = lenient
        self._is_old = self._header()
        self._free_names = {
            tokens.texts[position + 1][1:]
            for position, text in enumerate(tokens.texts if "free_var" in source else ())
            if text == "free_var"
        }
        self._references = References(tokens, self._free_names)
        self._globals: dict[str, tuple[GlobalVar, int]] = {}
        self._unused: list[list[Expr]] = []
        self._ops: dict[str, Op] = {}
        self._depth = 0

    def module(self, base: IRModule) -> IRModule:
        """The whole text as a module, on top of `base`. A bare expression becomes its `main`."""
        tokens = self._tokens
        is_empty = tokens.peek() == END and tokens.position > 0
        self._skip_data_types()
        module = base.copy()
        if tokens.peek() == "def" or is_empty:
            module.update(self._definitions())
        else:
            module.update(IRModule.from_expr(self.expression()))
        for name, (_, position) in self._globals.items():
            if name not in module and not self._lenient:
                raise tokens.error_at(position, f"the function @{name} is not defined")
        return module

    def expression(self) -> Expr:
        """The whole text as one expression."""
        expr = run(self._block())
        self._tokens.accept(";")
        if self._tokens.peek() != END:
            raise self._tokens.expected("the end of the text")
        return self._references.finish(expr)

    def _header(self) -> bool:
        tokens = self._tokens
        if _is_old_header(tokens.peek()):
            tokens.take()
            return True
        if not tokens.accept("#"):
            return False
        for text in ("[", "version", "="):
            tokens.expect(text, f"in the header {versions.HEADERS[versions.CURRENT]}")
        version = tokens.unquoted(tokens.take())
        if version not in versions.HEADERS:
            raise tokens.error(f"version {version!r} is neither 0.0.5 nor 0.0.4", back=1)
        tokens.expect("]")
        return version == versions.OLD

    def _skip_data_types(self) -> None:
        """TVM's importers put its prelude's types at the top of a dump, used or not."""
        tokens = self._tokens
        while self._lenient and tokens.accept("type"):
            tokens.take()
            if tokens.peek() == "[":
                tokens.skip_brackets()
            if tokens.peek() != "{":
                raise tokens.expected("'{' to open the type's constructors")
            tokens.skip_brackets()

    def _definitions(self) -> IRModule:
        tokens, module = self._tokens, IRModule()
        while tokens.peek() != END:
            if tokens.accept("attributes"):  # Settings for TVM's compiler.
                tokens.skip_brackets()
                continue
            self._refuse_out_of_scope()
            tokens.expect("def", "to start a function")
            if not tokens.peek().startswith("@"):
                raise tokens.expected("the function's name with its @, such as @main")
            variable = self._global()
            if variable in module:
                raise tokens.error(f"@{variable.name_hint} is defined twice", back=1)
            self._references = References(tokens, self._free_names)
            function = self._references.finish(run(self._function()))
            assert isinstance(function, Function)
            module[variable] = function
        return module

    def _function(self) -> Step[Function]:
        tokens, references = self._tokens, self._references
        if tokens.peek() == "[":
            raise tokens.error("type parameters and algebraic data types are out of scope")
        tokens.expect("(", "to open the parameters")
        references.open()
        params: dict[str, Var] = {}
        attrs: dict[str, Any] = {}
        for _ in tokens.items(")"):
            start = tokens.position
            if self._values.at_attribute():
                self._attribute(attrs)
                continue
            name, var = self._declaration()
            if params.setdefault(name, var) is not var:
                raise tokens.error_at(start, f"there are two parameters called %{name}")
            references.bind(name, var)
        result_type = read_type(tokens) if tokens.accept("->") else None
        references.function_depth += 1
        self._unused.append([])
        body = yield self._braced()
        references.function_depth -= 1
        references.close()
        span, unused = self._values.span(), self._unused.pop()
        attrs = {name: value for name, value in attrs.items() if value is not ANY}
        return Function(params.values(), body, result_type, None, attrs, span, unused=unused)

    def _declaration(self) -> tuple[str, Var]:
        tokens = self._tokens
        if not tokens.peek().startswith("%") or tokens.peek() == "%":
            raise tokens.expected("a variable, such as %x")
        name = tokens.take()[1:]
        type_: Type | None = None
        if tokens.peek() == "{":  # The device that TVM chose for it.
            tokens.skip_brackets()
        if tokens.accept(":"):
            type_ = read_type(tokens)
        elif not name.startswith('"') and (typed := TYPED_VARIABLE.fullmatch(name)):
            name, type_ = typed[1], TensorType((), typed[2])
        hint = self._values.comment().name
        return name, Var(
            tokens.unquoted(name) if hint is None else hint, type_, self._values.span()
        )

    def _braced(self) -> Step[Expr]:
        self._tokens.expect("{", "to open the body")
        body: Expr = yield self._block()
        self._tokens.accept(";")
        self._tokens.expect("}", "after the body's result")
        return body

    def _block(self) -> Step[Expr]:
        tokens, references = self._tokens, self._references
        references.open()
        lets: list[tuple[Var, Expr]] = []
        while True:
            if tokens.peek(1) == "=" and tokens.peek().startswith("%"):
                name = tokens.take()[1:]
                tokens.take()
                references.bind_shared(name, (yield self._expression()))
            elif tokens.accept("let"):
                lets.append((yield self._let()))
            elif tokens.accept("free_var"):
                references.bind_free(*self._declaration())
                tokens.accept(";")
                continue
            elif self._unused and tokens.accept("unused"):
                self._unused[-1].append((yield self._expression()))
            else:
                break
            if not tokens.accept(";"):
                raise tokens.error_at(
                    tokens.position - 1, "expected ';' to end this statement", len(tokens.peek(-1))
                )
        if tokens.peek() in ("}", END):
            raise tokens.expected("an expression for the result")
        result: Expr = yield self._expression()
        references.close()
        for var, value in reversed(lets):
            result = Let(var, value, result)
        return result

    def _let(self) -> Step[tuple[Var, Expr]]:
        tokens, references = self._tokens, self._references
        name, var = self._declaration()
        tokens.expect("=", "after the variable")
        # Only a function sees its own variable: in `let %x = f(%x)`, the value has the earlier %x.
        is_recursive = tokens.peek() == "fn"
        if is_recursive:
            references.bind_let(name, var)
        value = yield self._block() if tokens.peek() == "let" else self._expression()
        if not is_recursive:
            references.bind_let(name, var)
        return var, value

    def _expression(self, tightest: int = 0) -> Step[Expr]:
        tokens = self._tokens
        self._depth += 1
        if self._depth > MAX_EXPRESSION_DEPTH:
            raise tokens.error(f"expressions may nest at most {MAX_EXPRESSION_DEPTH:,} deep")
        expr = yield from self._primary()
        while tokens.peek() in ("(", "."):
            if tokens.take() == "(":
                args, attrs = yield from self._arguments()
                expr = Call(expr, args, attrs, span=self._values.span())
            else:
                expr = self._fields(expr)
        while (level := _PRECEDENCE.get(tokens.peek(), -1)) >= tightest:
            expr = op_for(tokens.take())(expr, (yield self._expression(level + 1)))
        self._depth -= 1
        return expr

    def _primary(self) -> Step[Expr]:
        tokens, values = self._tokens, self._values
        text = tokens.peek()
        if text[:1] == "%" and text != "%":
            return self._reference()
        if tokens.peek(1) == "(" and (text in self._ops or self._is_op_name(text)):
            return (yield from self._op_call())
        if text[:1] == "@":
            return self._global()
        if text == "meta":
            return values.constant()
        if text in ("True", "False") or values.at_number():
            return values.scalar()
        if tokens.accept("("):
            return (yield from self._parenthesized())
        if tokens.accept("fn"):
            return (yield from self._function())
        if tokens.accept("if"):
            return (yield from self._if())
        if tokens.accept("-"):
            return op_for("neg")((yield self._expression(len(_PRECEDENCE))))
        self._refuse_out_of_scope()
        raise tokens.expected("an expression")

    def _reference(self) -> Expr:
        name = self._tokens.take()[1:]
        return self._references.look_up(name, self._values.span)

    def _global(self) -> GlobalVar:
        tokens = self._tokens
        if tokens.peek() == "@":
            raise tokens.error("expected a name after the @")
        name = tokens.unquoted(tokens.take()[1:])
        return self._globals.setdefault(name, (GlobalVar(name), tokens.position - 1))[0]

    def _fields(self, expr: Expr) -> Expr:
        if not _is_field_path(self._tokens.peek()):
            raise self._tokens.expected("the index of a field")
        for index in self._tokens.take().split("."):
            expr = TupleGetItem(expr, int(index))
        return expr.with_span(self._values.span())

    def _parenthesized(self) -> Step[Expr]:
        tokens = self._tokens
        fields: list[Expr] = []
        for _ in tokens.items(")"):
            is_block = tokens.peek() in ("let", "free_var") or tokens.peek(1) == "="
            fields.append((yield self._block() if is_block else self._expression()))
        is_grouping = len(fields) == 1 and tokens.peek(-2) != ","
        return fields[0] if is_grouping else Tuple(fields, self._values.span())

    def _if(self) -> Step[Expr]:
        tokens = self._tokens
        tokens.expect("(", "before the condition")
        condition = yield self._expression()
        tokens.expect(")", "after the condition")
        then = yield self._braced()
        tokens.expect("else", "(an if needs both branches)")
        otherwise = yield self._if() if tokens.accept("if") else self._braced()
        return If(condition, then, otherwise, self._values.span())

    def _is_op_name(self, text: str) -> bool:
        return text[:1] == '"' or is_plain_word(text)

    def _op_call(self) -> Step[Expr]:
        tokens = self._tokens
        start, text = tokens.position, tokens.take()
        if (op := self._ops.get(text)) is None:
            name = tokens.unquoted(text)
            try:
                op = self._ops[text] = op_calls.named_op(name, lenient=self._lenient)
            except IRVizError as error:
                raise tokens.error_at(start, str(error)) from None
        tokens.take()
        args, attrs = yield from self._arguments(op.dialect.syntax.echoed.get(op.name, ()))
        if self._lenient and attrs and op_calls.is_foreign(op, attrs):
            op = Op(op.name)
        span = self._values.span(keep_type=not op.is_known)
        try:
            given = op_calls.checked_attrs(op, attrs)
            padded = versions.with_full_padding(op, given) if self._is_old else given
            check_bodies(call := Call(op, args, padded, span=span))
        except IRVizError as error:
            raise tokens.error_at(start, str(error)) from None
        return call

    def _arguments(self, echoed: Sequence[str] = ()) -> Step[tuple[list[Expr], dict[str, Any]]]:
        tokens = self._tokens
        args: list[Expr] = []
        attrs: dict[str, Any] = {}
        for _ in tokens.items(")"):
            text = tokens.peek()
            if text[:1] == "%" and text != "%" and tokens.peek(1) in (",", ")"):
                args.append(self._reference())
            elif self._lenient and self._values.at_attribute_object():
                attrs["attrs"] = self._values.value()
            elif not self._values.at_attribute():
                args.append((yield self._expression()))
            elif text in echoed:
                self._values.attribute_name()
                self._values.skip_meta_reference()
            else:
                self._attribute(attrs)
        return args, attrs

    def _attribute(self, attrs: dict[str, Any]) -> None:
        name = self._values.attribute_name()
        if name in attrs:
            raise self._tokens.error(f"the attribute {name} is given twice", back=2)
        attrs[name] = self._values.value()

    def _refuse_out_of_scope(self) -> None:
        word = self._tokens.peek()
        if reason := why_left_out(word):
            raise self._tokens.error(f"{word}: {reason}")
