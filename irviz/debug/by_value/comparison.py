"""`irviz.compare` where a side is a capture."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from irviz import text
from irviz.debug.by_value import ports
from irviz.debug.by_value.verdict import ValueTrial
from irviz.debug.comparison import Comparison, worse
from irviz.debug.coverage import Checked
from irviz.debug.end_to_end import OutputCheck
from irviz.debug.measures import measure, same_shapes
from irviz.debug.nodes import name_of, source_of
from irviz.debug.pairs import TensorPair
from irviz.debug.progress import Progress, share_of
from irviz.debug.sides import Feed, TwoModels
from irviz.debug.tolerance import Tolerance
from irviz.ir import Array, Expr, IRModule
from irviz.ir.errors import InputError, NotFoundError
from irviz.ir.wording import listed
from irviz.runtime.captures import capture_of, example_inputs
from irviz.runtime.inputs import check_inputs, host_array
from irviz.runtime.value import Value, is_tensor


class ValueComparison(Comparison):
    """It holds every tensor of both sides."""

    def __init__(
        self, trial: ValueTrial, feed_index: int, feeds: int, outputs: Sequence[OutputCheck]
    ) -> None:
        self._theirs, self._ours, self._links = trial.theirs, trial.ours, trial.links
        self.module, self.reference = trial.ours.module, trial.theirs.module
        self.feed_index, self.outputs = feed_index, list(outputs)
        self.first = trial.first and replace(trial.first, module=self.module, inputs=self.inputs)
        nodes = [node for node in trial.ours.order if self._is_computed(node)]
        self.checked = Checked(feeds, False, len(nodes), sum(n in self._links for n in nodes))
        self.unchecked, self.notes = trial.unchecked, trial.notes

    @property
    def inputs(self) -> dict[str, Value]:
        return dict(self._ours.inputs)

    @property
    def reference_inputs(self) -> dict[str, Value]:
        return dict(self._theirs.inputs)

    @cached_property
    def pairs(self) -> dict[int, TensorPair]:
        ids, reference_ids = self._numbering.ids, text.number(self.reference).ids
        ours, guided, pairs = self._ours, dict(self._ours.values), {}
        for node in filter(lambda node: node.children, ours.order):
            operands = [guided[operand] for operand in ours.stepper.operands(node)]
            guided[node] = value = ours.stepper.compute(node, operands)
            if (match := self._links.get(node)) is None or not is_tensor(value):
                continue
            theirs = self._theirs.values[other := match.link.counterpart]
            total = measure(*match.link.side_by_side(theirs, ours.values[node]))
            total = replace(
                total, agrees=match.error.agrees and total.relative <= match.error.relative
            )
            made = measure(*match.link.side_by_side(theirs, value))
            made = replace(made, agrees=total.agrees or made.relative < total.relative / 100)
            names = name_of(node, ids[node]), name_of(other, reference_ids[other])
            pairs[ids[node]] = TensorPair(
                ids[node], names[0], reference_ids[other], total, made, names[1], source_of(other)
            )
            if same_shapes(put := match.link.as_ours(theirs), value):
                guided[node] = put.astype(value.dtype, copy=False)
        return pairs

    def tensors(self, key: int | str) -> tuple[Array, Array]:
        node = self._numbering.resolve(key)
        if (match := self._links.get(node)) is None:
            raise NotFoundError(f"{text.locate(node, self.module)} has no counterpart")
        theirs = self._theirs.values[match.link.counterpart]
        return match.link.side_by_side(theirs, self._ours.values[node])

    def _is_computed(self, node: Expr) -> bool:
        return bool(node.children) and not isinstance(self._ours.values[node], tuple)


def compared_by_value(
    models: TwoModels,
    feeds: Sequence[Feed],
    tolerance: Tolerance,
    progress: Progress,
) -> Comparison:
    """Try each feed in turn, until one diverges. What a feed leaves out is as it was captured."""
    order = 1 if capture_of(models.reference["main"]) else -1
    capture, other = (models.reference, models.module)[::order]
    names = ports.paired_inputs(capture, other)
    outputs: list[OutputCheck] = []
    shown: tuple[ValueTrial, int] | None = None
    for index, feed in enumerate(feeds):
        own, inputs = _on(capture, _renamed(feed, names, capture))
        types = ports.input_types(other)
        taken = {name: ports.as_taken(name, inputs[names[name]], types[name]) for name in types}
        sides = [(own, inputs), _on(other, taken) if capture_of(other["main"]) else (other, taken)]
        (a, a_inputs), (b, b_inputs) = sides[::order]
        share = share_of(progress, index, len(feeds))
        trial = ValueTrial((a, b), (a_inputs, b_inputs), tolerance, share)
        outputs = list(map(worse, outputs or trial.outputs, trial.outputs))
        diverges = trial.first is not None and trial.first.kind != "unchecked"
        if shown is None or diverges or (trial.first and not shown[0].first):
            shown = trial, index
        if diverges:
            break
    assert shown is not None
    comparison = ValueComparison(*shown, index + 1, outputs)
    guessed = [f"{new!r} is {old!r}" for new, old in names.items() if new != old]
    if guessed and len(ports.input_types(capture)) > 1:
        comparison.notes.append(f"Inputs were paired by position: {listed(guessed)}.")
    return comparison


def _renamed(feed: Feed, names: Mapping[str, str], capture: IRModule) -> dict[str, Array]:
    """`feed` by the capture's names. It may go by those of either side."""
    known = ports.input_types(capture)
    if not isinstance(feed, Mapping):
        raise InputError(f"inputs go in a dict from name to array, not in a {type(feed).__name__}")
    for name in feed.keys() - known.keys() - names.keys():
        raise InputError(f"there is no input called {name!r}: they are {listed(map(repr, known))}")
    return {names.get(name, name): host_array(feed[name], f"the input {name!r}") for name in feed}


def _on(module: IRModule, feed: Mapping[str, Array]) -> tuple[IRModule, dict[str, Value]]:
    """A capture for `feed`, and all its inputs. The model runs again unless it has seen them."""
    function, types = module["main"], ports.input_types(module)
    feed = {name: ports.as_taken(name, value, types[name]) for name, value in feed.items()}
    record = capture_of(function)
    if record is None or record.body is not function.body:
        return module, check_inputs(module, feed)
    if not all(measure(record.inputs[name], value).agrees for name, value in feed.items()):
        module = record.again(feed)
    return module, {**example_inputs(module["main"])}
