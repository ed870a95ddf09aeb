"""A float32 model in float16 or bfloat16, but for the nodes that are kept."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from onnx import version_converter

from irviz.analysis.inference import infer
from irviz.debug.nodes import call_of, family_of
from irviz.dialects.onnx.as_read import graph_operands
from irviz.dialects.onnx.dtypes import dtype_to_onnx
from irviz.dialects.onnx.mixing.index_arithmetic import index_arithmetic
from irviz.dialects.onnx.mixing.narrow_forms import (
    WIDE,
    NarrowForm,
    holds_mask,
    is_beyond,
    is_wide,
    largest,
    mask_floor,
    narrow_form,
    narrowed,
    retyped_span,
)
from irviz.dialects.onnx.names import split_op_name
from irviz.dialects.onnx.node_writer import own_input_count
from irviz.dialects.onnx.ops.building import constant, onnx_call
from irviz.dialects.onnx.reader import read_model
from irviz.dialects.onnx.records import node_name, tensor_name
from irviz.dialects.onnx.writer import to_model
from irviz.ir import (
    Call,
    Constant,
    Expr,
    Family,
    Function,
    IRModule,
    Span,
    TensorType,
    Trait,
    Tuple,
    TupleGetItem,
    TupleType,
    Type,
    Var,
    post_order,
)
from irviz.ir.bodies import body_and_captures, body_references
from irviz.ir.defaults import defaults_in
from irviz.ir.errors import IRVizError, UnsupportedError
from irviz.ir.expr import traits_of
from irviz.ir.wording import listed
from irviz.precision.lowering import Kept, Lowering
from irviz.precision.peaks import peaks_of
from irviz.runtime.value import Value

# Convolutions and pools take bfloat16 from this opset on, which came with this IR version.
_BFLOAT16_OPSET, _BFLOAT16_IR_VERSION = 22, 10
_WEIGHTED = Family.LINEAR, Family.NORMALIZATION
_BOUNDING = "onnx.Clip", "onnx.Min", "onnx.Max"
_PASS_MASKS_ON = Family.ELEMENTWISE, Family.LAYOUT, Family.INDEXING, Family.QUANTIZATION


class NarrowFloats(Lowering):
    """A part is a node that takes or gives float32, in the graph or in a subgraph.

    For a node with subgraphs, it is what they take and give. What they capture is not cast on the
    way in.
    """

    def __init__(self, original: IRModule, dtype: str) -> None:
        self.original, self.dtype = original, dtype
        self._survey(original)
        if dtype == "bfloat16" and any(self._form(c, _BFLOAT16_OPSET) for c in self._refused):
            self._survey(_in_bfloat16_opset(original))
        self._names = _named_as_in(original, list(self._forms))
        self.parts = {name: (name,) for name in self._names.values()}
        weights = Counter[str]()
        for node in post_order(self._main):
            if isinstance(node, Constant):
                weights[node.array.dtype.name] += node.array.size
        if not self.parts or weights["float16"] + weights["bfloat16"] > weights[WIDE]:
            raise IRVizError(
                "this model has little or no float32 to lower: give the float32 original"
            )

    def mixed(self, kept: Kept) -> IRModule:
        lowered = {
            call: form for call, form in self._forms.items() if self._names[call] not in kept
        }
        return IRModule({"main": _Scope(self, lowered, {}).function(self._main, narrow=False)})

    def range_used(self, feeds: Sequence[Mapping[str, Value]]) -> Mapping[str, float]:
        peaks, shares = peaks_of(IRModule({"main": self._main}), feeds), dict[str, float]()
        for call, form in self._forms.items():
            tensors = [call, *(call.args[position] for position in form.operands)]
            peak = max((peaks.get(t, 0.0) for t in tensors if t not in self.masks), default=0.0)
            name = self._names[call]
            shares[name] = max(shares.get(name, 0.0), peak / largest(self.dtype))
        return shares

    def _survey(self, module: IRModule) -> None:
        self._main, self._types = module["main"], infer(module)
        self._forms: dict[Call, NarrowForm] = {}
        self._refused: list[Call] = []
        self._indexing: list[Call] = []
        self.orders: dict[Function, list[Expr]] = {}
        self.masks: set[Expr] = set()
        self.readers: dict[Expr, list[tuple[Call, int]]] = defaultdict(list)
        self._copies: dict[Expr, Constant] = {}
        self._visit(self._main, {})
        self.notes = []
        if kinds := Counter(split_op_name(str(call.op))[1] for call in self._refused):
            counts = listed(f"{count} {kind}" for kind, count in kinds.items())
            self.notes.append(f"These have no {self.dtype} form here, and stay float32: {counts}.")
        if self._indexing:
            count = len(self._indexing)
            self.notes.append(f"The nodes that work out sizes or indices stay float32: {count}.")
        if cut := [
            tensor_name(weight) or "one without a name"
            for weight, readers in self.readers.items()
            if any(call in self._forms for call, _ in readers)
            and self._is_beyond(weight)
            and not self._is_bound(weight)
        ]:
            self.notes.append(
                f"Constants beyond the range are taken for masks, and become "
                f"±{-mask_floor(self.dtype):.5g} where they are lowered: {listed(cut)}."
            )
        if defaults := [d.input_name for d in defaults_in(self._main) if is_wide(d.tensor.type)]:
            self.notes.append(
                f"Inputs keep their types, so the defaults of {listed(defaults)} stay float32. "
                "make_static(mod, freeze=True) turns them into weights."
            )

    def _visit(self, function: Function, outer: dict[Expr, Expr]) -> None:
        """`outer` has what each captured parameter stands for."""
        self.orders[function] = post_order(function.body, children=graph_operands)
        indexing = index_arithmetic(self.orders[function], self._types.type)
        for node in self.orders[function]:
            if self._is_mask(node) or outer.get(node) in self.masks:
                self.masks.add(node)
            if not isinstance(node, Call):
                continue
            for reference in body_references(node):
                body, captures = body_and_captures(node, reference)
                params = body.params[len(body.params) - len(captures) :]
                self._visit(
                    body, {p: outer.get(c, c) for p, c in zip(params, captures, strict=True)}
                )
            inputs = node.args[: own_input_count(node)]
            if Trait.READS_SHAPE in traits_of(node):
                continue
            for position, operand in enumerate(inputs):
                self.readers[outer.get(operand, operand)].append((node, position))
            if any(map(is_wide, [*map(self._types.type, inputs), *self._result_types(node)])):
                if node in indexing:
                    self._indexing.append(node)
                elif (form := self._form(node)) is None:
                    self._refused.append(node)
                else:
                    self._forms[node] = form

    def _form(self, call: Call, opset: int | None = None) -> NarrowForm | None:
        operands = [self._types.type(arg) for arg in call.args[: own_input_count(call)]]
        results = self._result_types(call)
        # Sequences stay as they are, and so does what cannot be typed.
        if not all(isinstance(t, TensorType) or t == TupleType(()) for t in (*operands, *results)):
            return None
        # What these take as a constant is a weight, never a mask, so it cannot be cut to fit.
        if family_of(call) in _WEIGHTED and any(map(self._is_beyond, call.args)):
            return None
        return narrow_form(call, operands, results, self.dtype, opset)

    def _result_types(self, call: Call) -> Sequence[Type]:
        type_ = self._types.type(call)
        return type_.fields if isinstance(type_, TupleType) else [type_]

    def _is_beyond(self, node: Expr) -> bool:
        return (
            isinstance(node, Constant) and self.is_wide(node) and is_beyond(node.array, self.dtype)
        )

    def _is_bound(self, weight: Expr) -> bool:
        readers = self.readers.get(weight)
        return bool(readers) and all(str(call.op) in _BOUNDING for call, _ in readers or ())

    def _is_mask(self, node: Expr) -> bool:
        """Whether `node` may hold a mask's constant, which a cast would turn into -inf."""
        if not self.is_wide(node):
            return False
        if isinstance(node, Constant):
            return holds_mask(node.array, self.dtype)
        if not isinstance(node, Call):
            return False
        fills = [value for value in node.attrs.values() if isinstance(value, Constant)]
        passed = family_of(node) in _PASS_MASKS_ON and not self.masks.isdisjoint(node.args)
        return passed or any(holds_mask(fill.array, self.dtype) for fill in fills)

    def is_wide(self, node: Expr) -> bool:
        """Whether `node` is a float32 tensor in the original."""
        return is_wide(self._types.type(node))

    def narrow_copy(self, weight: Constant) -> Constant:
        """`weight` in the narrow dtype."""
        if weight not in self._copies:
            span = weight.span and replace(weight.span, declared=None, record=None)
            copy = Constant(narrowed(weight.array, self.dtype, is_bound=self._is_bound(weight)))
            self._copies[weight] = copy.with_origin(weight.origin._replace(span=span))
        return self._copies[weight]


class _Scope:
    """Converts one graph. Each tensor is cast at most once, and only for a user that needs it."""

    def __init__(
        self, model: NarrowFloats, lowered: dict[Call, NarrowForm], captured: dict[Expr, bool]
    ) -> None:
        self._model, self._lowered, self._captured = model, lowered, captured
        self._new: dict[Expr, Expr] = {}
        self._narrow: set[Expr] = set()
        self._casts: dict[Expr, Expr] = {}

    def function(self, function: Function, *, narrow: bool) -> Function:
        """With `narrow`, it takes and gives narrow floats."""
        model = self._model
        params = [
            self._param(param, self._captured.get(param, narrow)) for param in function.params
        ]
        for node in model.orders[function]:
            if isinstance(node, Call):
                self._new[node] = self._call(node)
            elif isinstance(node, TupleGetItem):
                self._new[node] = self._field(node)
            elif isinstance(node, Constant):
                self._new[node] = self._weight(node)
            elif isinstance(node, Tuple):
                wanted = narrow and node is function.body
                self._new[node] = node.with_children([self._as(f, wanted) for f in node.fields])
        defaults = [node for node in function.unused if isinstance(node, Constant)]
        return function.replace(
            params=params,
            body=self._as(function.body, narrow),
            ret_type=None,
            unused=[node for node in defaults if node.input_name],
        )

    def _param(self, param: Var, narrow: bool) -> Var:
        new = param
        if narrow and self._model.is_wide(param):
            self._narrow.add(param)
            dtype, declared = self._model.dtype, param.type_annotation
            new = param.with_span(retyped_span(param, dtype))
            new = new.with_type(
                declared.with_dtype(dtype) if isinstance(declared, TensorType) else None
            )
        self._new[param] = new
        return new

    def _weight(self, weight: Constant) -> Constant:
        """One that lowered and precise nodes share is stored once, precisely."""
        readers = self._model.readers.get(weight)
        if not (readers and weight.is_fixed and all(self._takes_narrow(*each) for each in readers)):
            return weight
        self._narrow.add(weight)
        return self._model.narrow_copy(weight)

    def _takes_narrow(self, call: Call, position: int) -> bool:
        return call in self._lowered and position in self._lowered[call].operands

    def _call(self, call: Call) -> Expr:
        form = self._lowered.get(call)
        count = 0 if Trait.READS_SHAPE in traits_of(call) else own_input_count(call)
        args = [
            self._as(arg, self._takes_narrow(call, n)) for n, arg in enumerate(call.args[:count])
        ]
        args += [self._new.get(arg, arg) for arg in call.args[count:]]
        for reference in body_references(call):
            body, captures = body_and_captures(call, reference)
            params = body.params[len(body.params) - len(captures) :]
            captured: dict[Expr, bool] = {
                p: c in self._narrow for p, c in zip(params, captures, strict=True)
            }
            inner = _Scope(self._model, self._lowered, captured)
            args[reference.operand] = inner.function(body, narrow=form is not None)
        if form is not None and form.results and self._model.is_wide(call):
            self._narrow.add(call)
        return (form.call if form else call).with_children(args)

    def _field(self, field: TupleGetItem) -> Expr:
        call = call_of(field)
        form = self._lowered.get(call) if isinstance(call, Call) else None
        if form is None or field.index not in form.results:
            return field.with_children([self._new[call]])
        self._narrow.add(field)
        span = retyped_span(field, self._model.dtype)
        return field.rebuilt([self._new[call]], field.origin._replace(span=span))

    def _as(self, node: Expr, narrow: bool) -> Expr:
        """The tensor that stands for `node`, narrow or precise as its user wants."""
        if (narrow and self._model.is_wide(node)) == (node in self._narrow):
            return self._new[node]
        if node not in self._casts:
            self._casts[node] = self._narrowed(node) if narrow else self._cast(node, WIDE)
        return self._casts[node]

    def _narrowed(self, node: Expr) -> Expr:
        model = self._model
        if isinstance(node, Constant) and node.is_fixed and node.array.size == 1:
            return model.narrow_copy(node)
        floor = constant(np.float32(mask_floor(model.dtype)), WIDE)
        source = onnx_call("Max", self._new[node], floor) if node in model.masks else None
        return self._cast(node, model.dtype, source)

    def _cast(self, node: Expr, dtype: str, source: Expr | None = None) -> Expr:
        name = f"{node.span.tensor if node.span else 'tensor'}_to_{dtype}"
        cast = onnx_call("Cast", source or self._new[node], to=dtype_to_onnx(dtype))
        return cast.with_span(Span(name, tensor=name))


def _in_bfloat16_opset(module: IRModule) -> IRModule:
    try:
        model = version_converter.convert_version(to_model(module), _BFLOAT16_OPSET)
    except (RuntimeError, version_converter.ConvertError) as error:
        raise UnsupportedError(
            f"its ops take bfloat16 from opset {_BFLOAT16_OPSET} on, and onnx cannot convert it "
            f"to that: {error}"
        ) from None
    model.ir_version = max(model.ir_version, _BFLOAT16_IR_VERSION)
    return read_model(model)


def _named_as_in(original: IRModule, calls: list[Call]) -> dict[Call, str]:
    """A node that a change of opset added goes with the one that it is a part of."""
    own = [node for node in post_order(original["main"]) if isinstance(node, Call)]
    known = {tensor_name(call): node_name(call) for call in own}
    known |= {name: name for name in map(node_name, own)}
    names: dict[Expr, str] = {}
    for call in reversed(calls):
        names[call] = known.get(node_name(call)) or names.get(call, node_name(call))
        for operand in call.args:
            names.setdefault(operand, names[call])
    return {call: names[call] for call in calls}
