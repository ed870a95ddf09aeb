"""Expressions: an immutable DAG in Relay's shape. They compare and hash by identity."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self
from weakref import WeakKeyDictionary

from irviz.ir import upward
from irviz.ir.attrs import as_attrs
from irviz.ir.dtypes import dtype_name
from irviz.ir.errors import IRVizError, TypeInferenceError
from irviz.ir.operator import Op, op_for
from irviz.ir.provenance import Origin, Rewrite, Span, next_serial
from irviz.ir.tensor import Array, NDArray, TensorData
from irviz.ir.traits import Trait
from irviz.ir.types import TensorType, Type

# What InferTypeLocal found. It is kept beside the nodes, which never change.
local_types: WeakKeyDictionary[Expr, Type] = WeakKeyDictionary()


def _infix(operator: str) -> Callable[[Expr, Expr], Call]:
    return lambda left, right: op_for(operator)(left, right)


class Expr:
    """A node of a program."""

    __slots__ = ("__weakref__", "_made_in", "_origin", "inferred_type", "serial")
    # Whether it goes by the name of a node when it is a part of that node's replacement.
    takes_name = True

    def __init__(self, span: Span | None = None) -> None:
        self.serial = next_serial()
        self._origin, self._made_in = Origin(self.serial, None, span), Rewrite.running.get()
        self.inferred_type: Type | None = None

    @property
    def origin(self) -> Origin:
        """Its `lineage`, `made_for` and `span` together."""
        return self._made_in.origin_of(self, self._origin) if self._made_in else self._origin

    @property
    def span(self) -> Span | None:
        """Where it came from in the user's model or code."""
        return (self.origin if self._made_in else self._origin).span

    @property
    def lineage(self) -> int:
        """An identity that survives passes: a rebuilt or replaced node passes it on."""
        return self.origin.lineage

    @property
    def made_for(self) -> int | None:
        """The lineage of the node in whose replacement this one came in as a part."""
        return self.origin.made_for

    @property
    def children(self) -> tuple[Expr, ...]:
        """The expressions that this one is made of, in the order of evaluation."""
        return ()

    @property
    def checked_type(self) -> Type:
        """The type that InferType or InferTypeLocal gave this expression."""
        type_ = local_types.get(self) if self.inferred_type is None else self.inferred_type
        if type_ is None:
            raise TypeInferenceError("this expression has no type yet: run InferType first")
        return type_

    def rebuilt(self, children: Sequence[Expr], origin: Origin | None = None) -> Self:
        """A new, untyped node like this one over `children`, with its origin or the one given."""
        new = object.__new__(type(self))
        new._origin, new._made_in = origin or self.origin, None
        new.serial, new.inferred_type = next_serial(), None
        new._fill(self, children)
        return new

    def with_children(self, children: Sequence[Expr]) -> Self:
        """This node over `children`: itself if they are its own."""
        return self if tuple(children) == self.children else self.rebuilt(children)

    def anew(self, children: Sequence[Expr]) -> Self:
        """A node like this one over `children`, with no past."""
        new = object.__new__(type(self))
        Expr.__init__(new)
        new._fill(self, children)
        return new

    def with_origin(self, origin: Origin) -> Self:
        """A new node like this one, with that origin."""
        return self.rebuilt(self.children, origin)

    def with_span(self, span: Span | None) -> Self:
        """A new node like this one, with its lineage and that span."""
        return self.with_origin(self.origin._replace(span=span))

    def _fill(self, model: Any, children: Sequence[Expr]) -> None:
        raise NotImplementedError

    def same_as(self, other: object) -> bool:
        """Whether `other` is this very node."""
        return self is other

    def astext(self, *args: Any, **options: Any) -> str:
        """The text format, with its header. The options are those of `irviz.text.astext`."""
        return upward.astext(self, *args, **options)

    def astype(self, dtype: Any) -> Call:
        """This tensor cast to `dtype`."""
        return op_for("astype")(self, dtype=dtype_name(dtype))

    def __repr__(self) -> str:
        return upward.to_text(self)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __setstate__(self, state: tuple[object, dict[str, Any]]) -> None:
        for name, value in state[1].items():
            setattr(self, name, value)
        # Another process has given these numbers to other nodes.
        span, self.serial = self.span, next_serial()
        self._origin, self._made_in = Origin(self.serial, None, span), None

    def __call__(self, *args: Expr) -> Call:
        return Call(self, args)

    def __neg__(self) -> Call:
        return op_for("neg")(self)

    __add__, __sub__, __mul__, __truediv__ = _infix("+"), _infix("-"), _infix("*"), _infix("/")
    __lt__, __le__, __gt__, __ge__ = _infix("<"), _infix("<="), _infix(">"), _infix(">=")


class Var(Expr):
    """A parameter, or a variable bound by `Let`."""

    __slots__ = ("name_hint", "type_annotation")
    takes_name = False

    def __init__(
        self, name_hint: str, type_annotation: Type | None = None, span: Span | None = None
    ) -> None:
        super().__init__(span)
        self.name_hint = name_hint
        self.type_annotation = type_annotation

    def with_type(self, type_annotation: Type | None) -> Var:
        """A new variable with this one's name, source and lineage, and another type."""
        new = self.rebuilt(())
        new.type_annotation = type_annotation
        return new

    def _fill(self, model: Var, children: Sequence[Expr]) -> None:
        self.name_hint, self.type_annotation = model.name_hint, model.type_annotation


class GlobalVar(Expr):
    """A reference, by name, to a function of the module."""

    __slots__ = ("name_hint",)

    def __init__(self, name_hint: str) -> None:
        super().__init__()
        self.name_hint, self._made_in = name_hint, None

    def _fill(self, model: GlobalVar, children: Sequence[Expr]) -> None:
        self.name_hint = model.name_hint


class Constant(Expr):
    """A tensor that is part of the program. An array is copied; TensorData is shared."""

    __slots__ = ("tensor",)

    def __init__(self, data: Any, span: Span | None = None) -> None:
        super().__init__(span)
        self.tensor = data if isinstance(data, TensorData) else TensorData.of(data)

    @property
    def array(self) -> Array:
        """The elements, read-only."""
        return self.tensor.array

    @property
    def data(self) -> NDArray:
        """The elements, with TVM's `numpy()` method."""
        return self.tensor.array.view(NDArray)

    @property
    def input_name(self) -> str:
        """The name of the input whose default this is, or "". A run may give it another value."""
        return self.span.tensor if self.tensor.is_default and self.span else ""

    @property
    def is_fixed(self) -> bool:
        """Whether `array` can be read, and is the value in every run."""
        return self.tensor.missing is None and not self.input_name

    @property
    def value_type(self) -> Type:
        """The type in any run. An input may be declared with more shapes than its default's."""
        declared = self.span.declared if self.span and self.input_name else None
        return (
            declared if declared and declared.is_compatible(self.tensor.type) else self.tensor.type
        )

    def _fill(self, model: Constant, children: Sequence[Expr]) -> None:
        self.tensor = model.tensor


class Call(Expr):
    """A call of an op, or of an expression that is a function."""

    # Nearly every node is a call, and every walk reads its children.
    __slots__ = ("args", "attrs", "children", "op")
    children: tuple[Expr, ...]

    def __init__(
        self,
        op: Op | Expr,
        args: Iterable[Expr],
        attrs: Mapping[str, Any] | None = None,
        type_args: object = None,
        span: Span | None = None,
    ) -> None:
        """`type_args` holds TVM's place for it and is not used: there are no generic functions."""
        super().__init__(span)
        if isinstance(op, Op):
            self.op: Op | Expr = op
            self.children = self.args = _expressions(args, op.name)
            self.attrs = op.complete(attrs)
        else:
            self.op = as_expression(op, "a callee")
            self.args = _expressions(args, "a call")
            self.children, self.attrs = (op, *self.args), as_attrs(attrs)

    @property
    def type_args(self) -> tuple[Type, ...]:
        """Always empty: there are no generic functions."""
        return ()

    @property
    def is_random(self) -> bool:
        """Whether this is a call of an op that may draw random numbers."""
        if not isinstance(self.op, Op):
            return False
        position = self.op.random_switch
        if position is None or position >= len(self.args):
            return self.op.is_random
        switch = self.args[position]
        if isinstance(switch, Constant) and switch.is_fixed:
            return bool(switch.array.any())
        return not isinstance(switch, Tuple)

    def _fill(self, model: Call, children: Sequence[Expr]) -> None:
        self.attrs = model.attrs
        self.children = children = tuple(children)
        if isinstance(model.op, Op):
            self.op, self.args = model.op, children
        else:
            self.op, self.args = children[0], children[1:]


class Tuple(Expr):
    """Several values as one."""

    __slots__ = ("fields",)

    def __init__(self, fields: Iterable[Expr], span: Span | None = None) -> None:
        super().__init__(span)
        self.fields = _expressions(fields, "a tuple")

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.fields

    def __getitem__(self, index: int) -> Expr:
        return self.fields[index]

    def __len__(self) -> int:
        return len(self.fields)

    def __bool__(self) -> bool:
        return True

    def _fill(self, model: Tuple, children: Sequence[Expr]) -> None:
        self.fields = tuple(children)


class TupleGetItem(Expr):
    """One field of a tuple."""

    __slots__ = ("index", "tuple_value")

    def __init__(self, tuple_value: Expr, index: int, span: Span | None = None) -> None:
        super().__init__(span)
        self.tuple_value = as_expression(tuple_value, "the tuple of a TupleGetItem")
        self.index = int(index)

    @property
    def children(self) -> tuple[Expr, ...]:
        return (self.tuple_value,)

    def _fill(self, model: TupleGetItem, children: Sequence[Expr]) -> None:
        (self.tuple_value,), self.index = children, model.index


class If(Expr):
    """One of two branches, chosen by a boolean scalar. Only that branch is computed."""

    __slots__ = ("cond", "false_branch", "true_branch")

    def __init__(
        self, cond: Expr, true_branch: Expr, false_branch: Expr, span: Span | None = None
    ) -> None:
        super().__init__(span)
        self._fill(self, _expressions((cond, true_branch, false_branch), "an If"))

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.cond, self.true_branch, self.false_branch

    def _fill(self, model: If, children: Sequence[Expr]) -> None:
        self.cond, self.true_branch, self.false_branch = children


class Let(Expr):
    """`body`, with `var` standing for `value`. A function may call itself through `var`."""

    __slots__ = ("body", "value", "var")

    def __init__(self, variable: Var, value: Expr, body: Expr, span: Span | None = None) -> None:
        super().__init__(span)
        self._fill(self, _expressions((value, variable, body), "a Let"))

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.value, self.var, self.body

    def _fill(self, model: Let, children: Sequence[Expr]) -> None:
        self.value, variable, self.body = children
        self.var = _variable(variable)


class Function(Expr):
    """A function. `unused` keeps what a model file holds though no output depends on it."""

    __slots__ = ("attrs", "body", "params", "ret_type", "unused")
    takes_name = False

    def __init__(
        self,
        params: Iterable[Var],
        body: Expr,
        ret_type: Type | str | None = None,
        type_params: Sequence[object] | None = None,
        attrs: Mapping[str, Any] | None = None,
        span: Span | None = None,
        *,
        unused: Iterable[Expr] = (),
    ) -> None:
        if type_params:
            raise IRVizError("functions with type parameters are not supported")
        if isinstance(ret_type, str):
            ret_type = TensorType((), ret_type)
        if not isinstance(ret_type, Type | None):
            raise IRVizError(f"a function's ret_type must be a Type, not {ret_type!r}")
        super().__init__(span)
        self.params = tuple(map(_variable, _expressions(params, "a function")))
        self.body = as_expression(body, "a function's body")
        self.ret_type = ret_type
        self.attrs = as_attrs(attrs)
        self.unused = _expressions(unused, "a function")

    @property
    def children(self) -> tuple[Expr, ...]:
        return (*self.params, *self.unused, self.body)

    @property
    def type_params(self) -> tuple[Type, ...]:
        """Always empty: there are no generic functions."""
        return ()

    def replace(self, **fields: Any) -> Function:
        """This function, with its source and lineage, but for the constructor arguments given."""
        names = ("params", "body", "ret_type", "attrs", "span", "unused")
        new = Function(**({name: getattr(self, name) for name in names} | fields))
        new._origin, new._made_in = self.origin._replace(span=new.span), None
        return new

    def with_attr(self, name: str | Mapping[str, Any], value: Any = None) -> Function:
        """This function with one more attribute, or with all those of a mapping."""
        added = {name: value} if isinstance(name, str) else name
        return self.replace(attrs={**self.attrs, **added})

    def with_attrs(self, attr_map: Mapping[str, Any]) -> Function:
        """This function with these attributes too."""
        return self.with_attr(attr_map)

    def without_attr(self, attr_key: str) -> Function:
        """This function without that attribute."""
        return self.replace(attrs={k: v for k, v in self.attrs.items() if k != attr_key})

    def __getstate__(self) -> tuple[object, dict[str, Any]]:
        from irviz.ir.traversal import post_order

        # Pickle recurses, but not into what it has seen, so it gets the operands first.
        state: Any = super().__getstate__()
        return post_order(self.children), state[1]

    def _fill(self, model: Function, children: Sequence[Expr]) -> None:
        self.params = tuple(map(_variable, children[: len(model.params)]))
        self.unused, self.body = tuple(children[len(model.params) : -1]), children[-1]
        self.ret_type, self.attrs = model.ret_type, model.attrs


def as_expression(value: object, role: str) -> Expr:
    """`value`, if it is an expression. `role` names it in the error."""
    if isinstance(value, Expr):
        return value
    advice = ""
    if isinstance(value, int | float) or hasattr(value, "dtype"):
        advice = ": wrap it in relay.const"
    elif hasattr(value, "functions"):
        advice = ': pass one function, as in mod["main"]'
    elif hasattr(value, "astuple"):
        advice = ": index it, or call its astuple()"
    raise IRVizError(f"{role} must be an expression, not {type(value).__name__}{advice}")


def _expressions(values: Iterable[Expr], owner: str) -> tuple[Expr, ...]:
    if isinstance(values, Expr) and not isinstance(values, Tuple):
        raise IRVizError(f"{owner} takes a list of expressions: put this one in [...]")
    values = tuple(values)
    for value in values:
        if not isinstance(value, Expr):
            as_expression(value, f"each operand of {owner}")
    return values


def _variable(value: Expr) -> Var:
    if not isinstance(value, Var):
        raise IRVizError(f"only a variable can be bound, not a {type(value).__name__}")
    return value


def traits_of(node: object) -> Trait:
    """The traits of the op that `node` calls. Any other node has none."""
    return node.op.traits if isinstance(node, Call) and isinstance(node.op, Op) else Trait.NONE
