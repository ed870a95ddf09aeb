"""Why a tensor's shape is not fixed, and what would fix it."""

from collections.abc import Hashable
from dataclasses import dataclass

from irviz.analysis.dynamic_origins import DynamicOrigins, Kind, Symbol, Trail, reasons_for
from irviz.analysis.inference import infer
from irviz.analysis.quoting import Quoter
from irviz.ir import Call, Expr, IRModule, TensorType, Type, Var
from irviz.ir.errors import IRVizError
from irviz.ir.module import as_module

_STEPS_SHOWN_AT_EACH_END = 4


@dataclass(frozen=True)
class Cause:
    """One reason for a dynamic shape.

    `kind` is "input", "default", "data", "control flow", "unfolded" or "untyped". `id` and `name`
    are those of the input or node where it arises, and `ids` the chain back to there. `dimension`
    is the symbol's name, or "?". `advice` says it in words.
    """

    kind: str
    dimension: str
    id: int
    name: str
    ids: list[int]
    advice: str


@dataclass(frozen=True, repr=False)
class DynamicShape:
    """The `causes` of what is dynamic in the `type` of the expression `id`: none if it is fixed."""

    id: int
    type: Type
    causes: list[Cause]
    text: str

    @property
    def ids(self) -> list[int]:
        """Every ID on the chains back to the causes, starting with `id`."""
        return list(dict.fromkeys(id_ for cause in self.causes for id_ in cause.ids))

    def __repr__(self) -> str:
        return self.text


def why_dynamic(
    mod: IRModule | Expr, key: int | str, *, axis: int | None = None, function: str = "main"
) -> DynamicShape:
    """The chain from a tensor, or one `axis` of it, back to what makes its shape dynamic."""
    return _Explainer(as_module(mod), function).explain(key, axis)


class _Explainer:
    def __init__(self, module: IRModule, function: str) -> None:
        self._inference = infer(module)
        self._origins = DynamicOrigins(module[function], self._inference)
        self._params = module[function].params
        self._quoter = Quoter(module, function)
        self._numbering = self._quoter.numbering

    def explain(self, key: int | str, axis: int | None) -> DynamicShape:
        node = self._numbering.resolve(key)
        id_, type_ = self._numbering.ids[node], self._inference.type(node)
        trails = self._origins.shapes[node]
        if axis is not None:
            if not isinstance(type_, TensorType):
                raise IRVizError(f"%{id_} has no axis {axis}: it is {type_}")
            trails = reasons_for(type_.dim(axis), trails) if type_.has_rank else trails
        causes = [self._cause(reason, trail) for reason, trail in trails.items()]
        fixed = "its shape is fixed" if axis is None else f"axis {axis} is fixed"
        lines = [f"%{id_} is {type_}" + ("" if causes else f": {fixed}")]
        for cause in causes:
            lines += [f"{cause.dimension}: {cause.advice}", *self._chain(cause.ids)]
        return DynamicShape(id_, type_, causes, "\n".join(lines))

    def _cause(self, reason: Hashable, trail: Trail) -> Cause:
        origin, ids = trail.origin, [self._numbering.ids[node] for node in trail.nodes()]
        source = origin.span and (origin.span.name or origin.span.tensor)
        name = origin.name_hint if isinstance(origin, Var) else source or ""
        dimension = reason.name if isinstance(reason, Symbol) else "?"
        advice = self._advice(trail, f"%{ids[-1]}", name, dimension)
        return Cause(trail.kind.value, dimension, ids[-1], name, ids, advice)

    def _advice(self, trail: Trail, place: str, name: str, dimension: str) -> str:
        if isinstance(trail.origin, Call):
            place += f" ({getattr(trail.origin.op, 'name', 'a call')})"
        match trail.kind:
            case Kind.INPUT:
                return self._how_to_fix_input(name, dimension)
            case Kind.DEFAULT:
                return (
                    f"comes from the input {name!r}, which has a default but can be fed. Fix it: "
                    f"make_static(mod, freeze=[{name!r}]), or freeze=True for all such inputs"
                )
            case Kind.DATA:
                return f"depends on data: the shape of {place} is known only in a run"
            case Kind.CONTROL_FLOW:
                return f"depends on data: the shape of {place} varies by branch or by iteration"
            case Kind.UNFOLDED:
                return f"{place} takes its shape from values that no input changes. Run make_static"
        why = self._inference.errors.get(trail.origin, "its op is not known")
        return f"{place} cannot be typed: {why}"

    def _how_to_fix_input(self, name: str, dimension: str) -> str:
        if dimension == "?":
            fix = f"make_static(mod, shapes={{{name!r}: ...}})"
            return f"comes from the input {name!r}. Fix it: {fix}"
        shapes, symbol = self._origins.shapes, Symbol(dimension)
        names = [repr(param.name_hint) for param in self._params if symbol in shapes[param]]
        inputs = f"input{'s' if len(names) > 1 else ''} {', '.join(names)}"
        return f"comes from the {inputs}. Fix it: make_static(mod, dims={{{dimension!r}: ...}})"

    def _chain(self, ids: list[int]) -> list[str]:
        def step(id_: int) -> str:
            node = self._numbering.exprs[id_]
            return f"  {self._quoter.quote(node)}  {self._inference.type(node)}"

        count = _STEPS_SHOWN_AT_EACH_END
        if len(ids) <= 2 * count + 1:
            return list(map(step, ids))
        gap = f"  ... {len(ids) - 2 * count} more"
        return [*map(step, ids[:count]), gap, *map(step, ids[-count:])]
