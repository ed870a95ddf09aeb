"""A quantised model with some of its original's nodes put back, as if they had been excluded."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Callable, Mapping, Sequence

from irviz.debug.codes import is_quantised
from irviz.debug.nodes import family_of, tensor_name
from irviz.dialects.onnx.as_read import graph_operands
from irviz.dialects.onnx.mixing.counterparts import Stretch, Stretches, is_clamp
from irviz.dialects.onnx.mixing.quantiser_habits import (
    QUANTISED_BY_DEFAULT,
    aliases_in,
    quantises_its_input,
)
from irviz.dialects.onnx.ops.building import onnx_call
from irviz.dialects.onnx.records import node_name
from irviz.ir import Call, Constant, Expr, Family, Function, IRModule, Span, Trait, post_order
from irviz.ir.errors import IRVizError, UnsupportedError
from irviz.ir.expr import traits_of
from irviz.ir.wording import listed
from irviz.precision.lowering import Kept, Lowering

_REQUANTISED = "onnx.Conv", "onnx.ConvTranspose", "onnx.Gemm"


class Splicing(Lowering):
    """A part is a stretch that the quantiser changed.

    As in ONNX Runtime's quantiser, a tensor stays quantised while a lowered part makes or reads it,
    and a pool or a reshape between two parts goes with them.
    """

    def __init__(self, original: IRModule, quantised: IRModule) -> None:
        self.original, self._main = original, quantised["main"]
        self._stretches = stretches = Stretches(original, quantised)
        # The codes on either side of a pool or a reshape form a group, which goes by the first.
        self._groups: dict[Expr, Expr] = {}
        self._passing: dict[Stretch, Expr] = {}
        for stretch in stretches:
            self._group_codes(stretch)
        touched = {s: self._groups_read(s) | self._groups_made(s) for s in stretches}
        changed = self._find_changed(touched)
        self.aliases = {old: new for s in changed for old, new in aliases_in(s).items()}
        names = {stretch: _node_names(stretch) for stretch in stretches if stretch in changed}
        self._part_of = {stretch: own[0] for stretch, own in names.items() if own}
        self.parts = {own[0]: own for own in names.values() if own}
        self._holders: dict[Expr, set[str]] = defaultdict(set)
        for stretch, part in self._part_of.items():
            for group in touched[stretch]:
                self._holders[group].add(part)
        self._sides = {p: sides for s, p in self._part_of.items() if (sides := self._sides_of(s))}
        self._codings = self._find_codings()
        if not self.parts:
            raise IRVizError(_why_no_parts(quantised))

    def mixed(self, kept: Kept) -> IRModule:
        dropped = {group for group, parts in self._holders.items() if parts <= kept}
        built = _Built(self._stretches)
        for stretch in self._stretches:
            # A pool or a reshape runs on integers only where it is given them.
            is_given_floats = self._passing.get(stretch) in dropped or any(
                self._stretches.of[read] in built.precise and self._stretches.is_coded(read)
                for read in (stretch.reads if stretch in self._passing else ())
            )
            follows = is_given_floats and self._stretches.is_coded(stretch.head)
            is_precise = self._part_of[stretch] in kept if stretch in self._part_of else follows
            self._add(stretch, built, dropped, is_precise=is_precise)
        rest = post_order(self._main.body, skip=built.ours, children=graph_operands)
        body = built.as_quantised(rest) if rest else built.ours[self._main.body]
        defaults = [n for n in self._main.unused if isinstance(n, Constant) and n.input_name]
        main = self._main.replace(body=body, ret_type=None, unused=defaults)
        return IRModule({"main": main})

    def undone(self, kept: Kept) -> Mapping[str, Sequence[Kept]]:
        ways = {p: [s - kept for s in sides] for p, sides in self._sides.items() if p in kept}
        return {part: own for part, own in ways.items() if all(own)}

    def _add(
        self, stretch: Stretch, built: _Built, dropped: set[Expr], *, is_precise: bool
    ) -> None:
        head, is_coded, ours = stretch.head, self._stretches.is_coded, built.ours
        if is_precise:
            floats = built.as_precise(stretch)
            ours[head] = self._recoded("QuantizeLinear", floats, head) if is_coded(head) else floats
        else:
            value = built.as_quantised(stretch.quantised)
            floats = self._recoded("DequantizeLinear", value, head) if is_coded(head) else value
        for node in stretch.recodings:
            is_needless = self._groups[node] in dropped or (is_precise and is_coded(head))
            if is_needless and not is_coded(node):
                ours[node] = floats
            else:
                ours[node] = node.with_children([ours[node.args[0]], *node.args[1:]])
                floats = ours[node] if is_coded(head) and not is_coded(node) else floats
        built.floats[stretch] = floats

    def _sides_of(self, stretch: Stretch) -> list[Kept]:
        """The parts that hold the input, and the output, of a node that must not lie between two.

        ONNX Runtime's optimiser quantises the weights of such a node, and for the whole tensor.
        """
        calls = [n for n in stretch.precise if isinstance(n, Call) and str(n.op) in _REQUANTISED]
        if not (calls and isinstance(calls[0].args[1], Constant)):
            return []
        sides = self._groups_read(stretch), self._groups_made(stretch)
        holders = [frozenset(p for group in side for p in self._holders[group]) for side in sides]
        return holders if all(holders) else []

    def _group_codes(self, stretch: Stretch) -> None:
        stretches, head = self._stretches, stretch.head
        sources = [read for read in stretch.reads if stretches.is_float(read)]
        if len(sources) == 1 and sources[0] in self._groups and not _holds_quantised(stretch):
            (source,) = sources
            # Another op may have the same range on both sides by chance, as Neg can.
            is_shared = stretches.op_types(stretch) <= QUANTISED_BY_DEFAULT and any(
                _same_coding(source, node) for node in stretch.recodings
            )
            if stretches.is_coded(head) or is_shared:
                self._passing[stretch] = self._groups[source]
        if stretches.is_coded(head):
            self._groups[head] = self._passing.get(stretch, head)
        for node in stretch.recodings:
            self._groups[node] = self._groups.get(node.args[0]) or self._passing.get(stretch, node)

    def _groups_read(self, stretch: Stretch) -> set[Expr]:
        return {self._groups[read] for read in stretch.reads if read in self._groups}

    def _groups_made(self, stretch: Stretch) -> set[Expr]:
        made = [stretch.head, *stretch.recodings] if self._is_quantised_after(stretch) else []
        return {self._groups[node] for node in made if node in self._groups}

    def _is_quantised_after(self, stretch: Stretch) -> bool:
        users = self._stretches.users[stretch.head]
        is_recoded = bool(users) and set(users) <= set(stretch.recodings)
        return is_recoded or self._stretches.is_coded(stretch.head)

    def _find_changed(self, touched: Mapping[Stretch, set[Expr]]) -> set[Stretch]:
        """The stretches that the quantiser would have to be told to leave alone.

        In QDQ form a float node between quantised tensors looks the same whether it was chosen or
        not. One of an op that is not chosen by default counts only if the model shows that such
        ops were: by a quantised tensor that nothing else accounts for.
        """
        stretches = self._stretches
        others = [stretch for stretch in stretches if stretch not in self._passing]
        between = {stretch for stretch in others if self._is_between(stretch)}
        changed = {s for s in others if _holds_quantised(s)}
        changed |= {s for s in between if stretches.op_types(s) <= QUANTISED_BY_DEFAULT}
        changed |= {
            s
            for s in self._passing
            if quantises_its_input(stretches.op_types(s), is_coded=stretches.is_coded(s.head))
        }
        owned = {group for stretch in changed for group in touched[stretch]}
        if not all(owned.issuperset(touched[stretch]) for stretch in between):
            changed |= between
            owned.update(group for stretch in between for group in touched[stretch])
        elif kinds := sorted({kind for s in between - changed for kind in stretches.op_types(s)}):
            self.notes = [
                f"Nodes of {listed(kinds)} lie between quantised tensors, and were taken as not "
                "quantised, as by default. If your quantiser takes them on, exclude them too."
            ]
        return changed | {s for s in others if not owned.issuperset(self._groups_read(s))}

    def _is_between(self, stretch: Stretch) -> bool:
        """Whether its inputs and its result are all quantised and dequantised again."""
        sources = [read for read in stretch.reads if self._stretches.is_float(read)]
        return (
            bool(sources)
            and all(source in self._groups for source in sources)
            and self._is_quantised_after(stretch)
            and not all(map(self._stretches.is_coded, stretch.recodings))
        )

    def _find_codings(self) -> dict[Expr, Sequence[Expr]]:
        """The scale and zero point of each group. An op takes them right after the integers.

        MatMulInteger takes only the zero point, and the scale goes by that one's name.
        """
        codings: dict[Expr, Sequence[Expr]] = {}
        scales = {tensor_name(node): node for node in self._stretches.order if _is_scalar(node)}
        for codes, group in self._groups.items():
            for user in self._stretches.users[codes] if self._stretches.is_coded(codes) else ():
                if isinstance(user, Call) and is_quantised(user):
                    parameters = user.args[user.args.index(codes) + 1 :][:2]
                    if Trait.QUANTISES in traits_of(user) or _is_scalar(*parameters[:1]):
                        codings.setdefault(group, parameters)
                    elif len(parameters) == 2:
                        zero = parameters[1]
                        name = tensor_name(zero).removesuffix("_zero_point")
                        if scale := scales.get(f"{name}_scale"):
                            codings.setdefault(group, (scale, zero))
        return codings

    def _recoded(self, op_type: str, value: Expr, codes: Expr) -> Expr:
        if (parameters := self._codings.get(self._groups[codes])) is None:
            raise UnsupportedError(
                f"no node says what the integers in {tensor_name(codes)!r} stand for"
            )
        name = f"{tensor_name(codes)}_{op_type}"
        return onnx_call(op_type, value, *parameters).with_span(Span(name, tensor=f"{name}_Output"))


class _Built:
    """What stands for each node of the quantised model so far, and each stretch's `floats`."""

    def __init__(self, stretches: Stretches) -> None:
        self._stretches = stretches
        self._theirs: dict[Expr, Expr] = {}
        self.ours: dict[Expr, Expr] = {}
        self.floats: dict[Stretch, Expr] = {}
        self.precise: set[Stretch] = set()

    def as_quantised(self, nodes: list[Expr]) -> Expr:
        """The last of these nodes of the quantised model, over what was built."""
        _rebuild(nodes, self.ours, self.ours.__getitem__)
        return self.ours[nodes[-1]]

    def as_precise(self, stretch: Stretch) -> Expr:
        """The original's nodes for `stretch`, over the floats that it read when quantised."""
        stretches = self._stretches
        read = {stretches.of[r]: self.ours[r] for r in stretch.reads if not stretches.is_coded(r)}
        floats = ChainMap(read, self.floats)
        _rebuild(stretch.precise, self._theirs, lambda node: floats[stretches.by_original[node]])
        self.precise.add(stretch)
        return self._theirs.pop(stretch.precise[-1])


def _rebuild(nodes: list[Expr], done: dict[Expr, Expr], outside: Callable[[Expr], Expr]) -> None:
    """Add `nodes` to `done`, each over its new operands."""
    for node in nodes:
        if node not in done:
            children = [
                c if isinstance(c, Function) else done[c] if c in done else outside(c)
                for c in node.children
            ]
            done[node] = node.with_children(children)


def _holds_quantised(stretch: Stretch) -> bool:
    return any(map(is_quantised, post_order(stretch.head, skip=set(stretch.reads))))


def _is_scalar(node: Expr | None = None) -> bool:
    return isinstance(node, Constant) and node.array.size == 1 and node.array.dtype.kind == "f"


def _same_coding(first: Expr, second: Expr) -> bool:
    def parameters(node: Expr) -> list[object]:
        return [c.tensor.digest if isinstance(c, Constant) else c for c in node.children[1:]]

    return Trait.QUANTISES in traits_of(first) and parameters(first) == parameters(second)


def _node_names(stretch: Stretch) -> list[str]:
    """Those that a quantiser must be told to exclude."""
    calls = stretch.precise_calls
    products = [call for call in calls if family_of(call) is Family.LINEAR]
    chosen = products or [call for call in calls if not is_clamp(call)] or calls
    return list(dict.fromkeys(map(node_name, chosen)))


def _why_no_parts(quantised: IRModule) -> str:
    if any(map(is_quantised, post_order(quantised["main"]))):
        return "no quantised node has a counterpart in the original: their tensors pair by name"
    return 'the second model has no quantised node. To mend 16-bit floats, give "float16" instead'
