"""Ops, how one is declared, and the registry that finds them by name."""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from irviz.ir.attrs import Attrs, as_attrs
from irviz.ir.dialect import Dialect, dialect_of, resolved
from irviz.ir.errors import IRVizError, NotFoundError, SaveError
from irviz.ir.out_of_scope import why_unknown_op
from irviz.ir.traits import Family, Trait

if TYPE_CHECKING:
    from irviz.ir.expr import Call, Expr

REQUIRED: Any = inspect.Parameter.empty


class Fusion(IntEnum):
    """How an op fuses with its neighbours. The numbers are TVM's `TOpPattern`."""

    ELEMWISE = 0
    BROADCAST = 1
    INJECTIVE = 2
    REDUCE = 3
    OUT_ELEMWISE_FUSABLE = 4
    TUPLE = 7
    OPAQUE = 8


@dataclass(frozen=True)
class Param:
    """An operand or attribute of an op. `kind` is its annotation as text, such as "float"."""

    name: str
    kind: str = ""
    default: Any = REQUIRED

    def convert(self, value: Any) -> Any:
        """`value` as the declared kind of number, so that `2` and `2.0` make the same call."""
        kind = {"float": float, "int": int, "bool": bool}.get(self.kind.removesuffix(" | None"))
        if kind is None or not isinstance(value, int | float):
            return value
        return kind(value) if kind is float or value in (0, 1) or value % 1 == 0 else value


@dataclass(frozen=True, repr=False, eq=False)
class Op:
    """An operator: all that irviz knows about it. Compares by name. Calling it builds a Call.

    Every hook takes the operands by position, then the call's attributes by keyword.

    operands, attrs: as declared, or None to take any.
    rule: from operand types to the result's type. It is skipped, and the result unknown, when an
        operand's type or rank is unknown. With `reads_facts` it is always called, takes Facts and
        may return one; beside a decomposition it may return None to leave the answer to that.
    decompose: from `Operand` placeholders to an expression of other ops that means the same. It
        stands in for whichever of `rule`, `elements` and `kernel` the op lacks.
    backward: from operand types, None where not yet known, to the types that they must have, None
        where it cannot tell.
    elements: from Facts to the result's elements as a NumPy array, of objects where some are
        dimensions, or None. Asked only when the result is small. It must agree with the kernel.
    kernel: from arrays to an array or a tuple of them; "nn:dense" names `irviz_kernels.nn.dense`.
        A tuple operand comes as a tuple, and a function as a callable.
    static_operands: the operands whose values decide shapes. The kernel gets them as NumPy arrays,
        and the decomposition finds them in `Operand.value`.
    shape_operands: the operands of which only the shape and dtype are read.
    eager: the op is never jitted, and gets every operand as a value: its result's shape depends on
        data, or it is control flow, or it works on strings or sequences.
    check: from the operands' values to nothing; raises RunError for what the kernel would let pass
        in silence, such as an index out of range.
    remark: from the operands' values to what a reader of the result should know, such as that an
        index was clamped, or "".
    operand_names: what its standard calls the operands. A sample of one goes by that name too.
    index_bound: from operand types to `{operand: n}`, for operands that index a table of n rows.
    is_random: never folded or merged. The kernel gets one more keyword, `node_seed`, whose low
        32 bits tell nodes apart, and whose others the trips of the loops around it.
    random_switch: the operand that makes a call random, unless it is omitted or a constant false.
    checks_floats: false if `check` finds no fault in floats, and need not be called for them.
    family, traits: what kind of op it is, for the colours, the passes and the debugger.
    flops: from operand types and the keyword `result`, a type too, to the number of arithmetic
        operations, or None. Every size is an integer. Without it, the family gives the count.
    widens: 16-bit float operands reach the kernel or the decomposition as float32, and the result
        is rounded once. None means yes for the linear, normalization, activation, reduction and
        elementwise families.
    """

    name: str
    operands: tuple[Param, ...] | None = None
    attrs: tuple[Param, ...] | None = None
    doc: str = ""
    fusion: Fusion = Fusion.OPAQUE
    rule: Callable[..., Any] | None = None
    reads_facts: bool = False
    decompose: Callable[..., Expr] | None = None
    backward: Callable[..., Any] | None = None
    elements: Callable[..., Any] | None = None
    kernel: str | Callable[..., Any] | None = None
    static_operands: tuple[int, ...] = ()
    shape_operands: tuple[int, ...] = ()
    eager: bool = False
    check: Callable[..., None] | None = None
    index_bound: Callable[..., Mapping[int, Any]] | None = None
    is_random: bool = False
    random_switch: int | None = None
    checks_floats: bool = True
    family: Family = Family.OTHER
    traits: Trait = Trait.NONE
    flops: Callable[..., int | None] | None = None
    widens: bool | None = None
    operand_names: tuple[str, ...] = ()
    remark: Callable[..., str] | None = None

    def __call__(self, *args: Expr, **attrs: Any) -> Call:
        from irviz.ir.expr import Call

        return Call(self, args, attrs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Op) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Op({self.name})"

    def __reduce__(self) -> tuple[Any, ...]:
        if self.dialect.op_named is not None:
            raise SaveError(f"a model with {self} cannot be pickled whole: use irviz.save")
        return get_op if self.is_known else Op, (self.name,)

    def __copy__(self) -> Op:
        return self

    def __deepcopy__(self, memo: object) -> Op:
        return self

    @property
    def dialect(self) -> Dialect:
        """The dialect that it belongs to."""
        return dialect_of(self.name)

    @property
    def is_known(self) -> bool:
        """False for an op that is only a name, as read from a file."""
        return self.rule is not None or self.decompose is not None

    @staticmethod
    def get(name: str) -> Op:
        """The op called `name`."""
        return get_op(name)

    def get_attr(self, name: str) -> int | None:
        """TVM's property of this name, or None. There is one: "TOpPattern"."""
        return int(self.fusion) if name == "TOpPattern" else None

    def same_as(self, other: object) -> bool:
        """Whether `other` is this op."""
        return self == other

    def complete(self, given: Mapping[str, Any] | None) -> Attrs:
        """A call's attributes: all the declared ones in order, with defaults filled in."""
        attrs = as_attrs(given)
        if self.attrs is None or not (self.attrs or attrs):
            return attrs
        names = [param.name for param in self.attrs]
        if strangers := [name for name in attrs if name not in names]:
            known = f"its attributes are {', '.join(names)}" if names else "it has none"
            raise IRVizError(f"{self.name} has no attribute {strangers[0]!r}: {known}")
        complete = {p.name: p.convert(attrs.get(p.name, p.default)) for p in self.attrs}
        if absent := [name for name, value in complete.items() if value is REQUIRED]:
            raise IRVizError(f"{self.name} needs the attribute {absent[0]!r}")
        return Attrs(complete)


_registry: dict[str, Op] = {}


def register_op(declared: Op) -> Op:
    """Make `declared` the op that its name stands for, in place of any earlier one."""
    _registry[declared.name] = declared
    return declared


def op(name: str, **options: Any) -> Callable[[Callable[..., Any]], Op]:
    """Declare an op by its type rule. `options` are the other fields of `Op`.

    The rule's positional parameters are the operands. Its keyword-only ones are the attributes, in
    printing order; one that has a default is not printed while it equals it. Ops that share a
    `rule` give it as an option, and the function then gives only their signature.
    """
    return lambda rule: _declare(name, rule, **({"rule": rule} | options))


def composite_op(name: str, **options: Any) -> Callable[[Callable[..., Expr]], Op]:
    """Declare an op by its decomposition into other ops, which gives its type and its value."""
    return lambda decompose: _declare(name, decompose, decompose=decompose, **options)


def find_op(name: str) -> Op | None:
    """The op called `name`, if there is one."""
    if name not in _registry:
        dialect = dialect_of(name)
        if dialect.ops is not None:
            resolved(dialect.ops)
        if dialect.op_named is not None:
            register_op(resolved(dialect.op_named)(name))
    return _registry.get(name)


def get_op(name: str) -> Op:
    """The op called `name`."""
    if (found := find_op(name)) is None:
        close = difflib.get_close_matches(name, _registry, n=1)
        raise NotFoundError(why_unknown_op(name, f"did you mean {close[0]!r}?" if close else None))
    return found


def op_for(operator: str) -> Op:
    """The op behind an operator such as "+", which is one of the dialect without a prefix."""
    return get_op(dialect_of("").syntax.operators[operator])


def registered_ops() -> list[Op]:
    """Every op declared so far, by name."""
    return [_registry[name] for name in sorted(_registry)]


def _declare(name: str, function: Callable[..., Any], **options: Any) -> Op:
    parameters = inspect.signature(function).parameters.values()

    def params(kind: object, rest: object) -> tuple[Param, ...] | None:
        if any(p.kind is rest for p in parameters):
            return None
        return tuple(Param(p.name, _kind(p), p.default) for p in parameters if p.kind is kind)

    kinds = inspect.Parameter
    derived: dict[str, Any] = {
        "operands": params(kinds.POSITIONAL_OR_KEYWORD, kinds.VAR_POSITIONAL),
        "attrs": params(kinds.KEYWORD_ONLY, kinds.VAR_KEYWORD),
        "doc": inspect.getdoc(function) or "",
    }
    return register_op(Op(name, **(derived | options)))


def _kind(parameter: inspect.Parameter) -> str:
    annotation = parameter.annotation
    if annotation is parameter.empty:
        return ""
    return annotation.__name__ if isinstance(annotation, type) else str(annotation)
