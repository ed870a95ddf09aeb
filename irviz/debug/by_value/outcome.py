"""What `irviz.compare` finds on one feed, where a side is a capture."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

import numpy as np

from irviz.debug.bodies import bodies_in
from irviz.debug.by_value import blind_spots, ports
from irviz.debug.by_value.paired_runs import PairedRuns
from irviz.debug.by_value.verdict import ValueTrial
from irviz.debug.divergence import Divergence, Kind
from irviz.debug.guided import Guide
from irviz.debug.measures import TensorError, measure, same_shapes
from irviz.debug.outcome import Outcome
from irviz.debug.progress import Progress
from irviz.debug.sides import Feed, TwoModels
from irviz.debug.tolerance import Tolerance
from irviz.ir import Array, Expr, IRModule
from irviz.ir.errors import InputError
from irviz.ir.wording import listed
from irviz.runtime.captures import capture_of, example_inputs
from irviz.runtime.inputs import check_inputs, host_array
from irviz.runtime.probing import probing
from irviz.runtime.value import Failure, Value, is_tensor

_STEPS = 1000


class ValueOutcome(Outcome):
    """It holds every tensor of both sides."""

    def __init__(self, trial: ValueTrial) -> None:
        self._trial, self.first, self.outputs = trial, trial.first, trial.outputs
        self.stepper, self.reference = trial.runs.ours.stepper, trial.runs.theirs.module
        self.inputs, self.reference_inputs = trial.runs.ours.inputs, trial.runs.theirs.inputs
        self.unchecked, self.notes, self.vacuous = trial.unchecked, trial.notes, trial.vacuous
        # `unchecked` already says that no body is looked into.
        self.entered = bodies_in(self.stepper).keys()

    @property
    def paired(self) -> Mapping[Expr, Expr]:
        return {node: match.link.counterpart for node, match in self._trial.runs.links.items()}

    @probing()
    def errors(self) -> Mapping[Expr, tuple[TensorError, TensorError]]:
        trial, ours = self._trial, self._trial.runs.ours
        guided, found = dict(ours.values), {}
        for node in filter(lambda node: node.children, ours.order):
            operands = [guided[operand] for operand in ours.stepper.operands(node)]
            value = ours.stepper.compute(node, operands)
            # A callback is not probed.
            guided[node] = value = ours.values[node] if isinstance(value, Failure) else value
            if (match := trial.runs.links.get(node)) is None or not is_tensor(value):
                continue
            theirs = trial.runs.theirs.values[match.link.counterpart]
            total = measure(*match.link.side_by_side(theirs, ours.values[node]))
            total = replace(
                total, agrees=match.error.agrees and total.relative <= match.error.relative
            )
            made = measure(*match.link.side_by_side(theirs, value))
            made = replace(made, agrees=total.agrees or made.relative < total.relative / 100)
            found[node] = total, made
            if same_shapes(put := match.link.as_ours(theirs), value):
                guided[node] = put.astype(value.dtype, copy=False)
        return found

    def tensors(self, node: Expr) -> tuple[Array, Array]:
        trial, link = self._trial, self._trial.runs.links[node].link
        return link.side_by_side(
            trial.runs.theirs.values[link.counterpart], trial.runs.ours.values[node]
        )

    def guide(self) -> Guide:
        runs = self._trial.runs
        given = {node: value for node, value in runs.ours.values.items() if not node.children}
        links = {node: match.link for node, match in runs.links.items() if node.children}
        return Guide(self.stepper, given, links, runs.theirs.values.__getitem__)

    def at_output(self, index: int, kind: Kind, reason: str) -> Divergence:
        return self._trial.at_output(self._trial.output_pairs[index][1], kind, reason)


def outcome_by_value(
    models: TwoModels, feed: Feed, tolerance: Tolerance, progress: Progress
) -> Outcome:
    """What `feed` leaves out is as it was captured."""
    order = 1 if capture_of(models.reference["main"]) else -1
    capture, other = (models.reference, models.module)[::order]
    numbers = ports.numbers_taken(capture, other)
    names, types = ports.paired_inputs(capture, other, numbers), ports.input_types(other)
    known, examples = example_inputs(capture["main"]), example_inputs(other["main"])
    # Where two captures saw one tensor in two layouts, each goes on taking its own.
    axes = {
        new: ports.axes_to(known[old], examples[new])
        for new, old in names.items()
        if known and examples
    }
    feed, taken = _shared_out(feed, names, axes, capture, examples.keys() - names.keys())
    own, inputs = _on(capture, feed)
    taken |= {name: ports.as_taken(name, value, types[name]) for name, value in numbers.items()}
    for new, old in names.items():
        turn, value = axes.get(new), inputs[old]
        value = value.transpose(turn) if turn and len(turn) == value.ndim else value
        taken[new] = ports.as_taken(new, value, types[new])
    sides = [(own, inputs), _on(other, taken) if capture_of(other["main"]) else (other, taken)]
    (a, a_inputs), (b, b_inputs) = sides[::order]

    def report(share: float) -> None:
        progress(round(share * _STEPS), _STEPS)

    runs = PairedRuns((a, b), (a_inputs, b_inputs), tolerance, report)
    outcome = ValueOutcome(trial := ValueTrial(runs, tolerance))
    outcome.unchecked += blind_spots.in_inputs(runs, trial.output_pairs, names)
    guessed = [
        f"{new!r} is {old!r}" for new, old in names.items() if new != old and axes.get(new) is None
    ]
    if guessed and len(ports.input_types(capture)) > 1:
        outcome.notes.append(f"Inputs were paired by position: {listed(guessed)}.")
    if numbers:
        given = listed(f"{name!r} is {value}" for name, value in numbers.items())
        outcome.notes.append(f"The export takes Python's numbers as inputs: {given}.")
    if kept := [repr(name) for name in examples if name not in names]:
        outcome.notes.append(f"The other side has no input for {listed(kept)}.")
    if unlike := [repr(new) for new in axes if axes[new] is None and names[new] not in feed]:
        _doubt(outcome, listed(unlike), (capture, other))
    return outcome


def _doubt(outcome: Outcome, names: str, captures: Sequence[IRModule]) -> None:
    """The second capture had other values for these inputs. They may be its weights."""
    sentence = f"the second side was captured with other values of {names}, and ran on the first's"
    records = (capture_of(each["main"]) for each in captures)
    if outcome.first or any(record and record.holds_weights for record in records):
        outcome.notes.append(f"T{sentence[1:]}.")
    else:
        advice = "give them in a feed if they are meant to differ"
        outcome.first = outcome.at_output(0, "unchecked", f"{sentence}: {advice}")


def _shared_out(
    feed: Feed,
    names: Mapping[str, str],
    axes: Mapping[str, tuple[int, ...] | None],
    capture: IRModule,
    unpaired: Set[str],
) -> tuple[dict[str, Array], dict[str, Array]]:
    """`feed` by the capture's names, and for the other's `unpaired`. It may go by either side's."""
    known = ports.input_types(capture)
    if not isinstance(feed, Mapping):
        raise InputError(f"inputs go in a dict from name to array, not in a {type(feed).__name__}")
    for name in feed.keys() - known.keys() - names.keys() - unpaired:
        raise InputError(f"there is no input called {name!r}: they are {listed(map(repr, known))}")
    arrays = {name: host_array(feed[name], f"the input {name!r}") for name in feed}
    for name in arrays.keys() - known.keys():
        if (order := axes.get(name)) and len(order) == arrays[name].ndim:
            arrays[name] = arrays[name].transpose(np.argsort(order))
    own = {names.get(name, name): arrays[name] for name in arrays if name not in unpaired}
    return own, {name: arrays[name] for name in arrays if name in unpaired}


def _on(module: IRModule, feed: Mapping[str, Array]) -> tuple[IRModule, dict[str, Value]]:
    """A capture for `feed`, and all its inputs. The model runs again unless it has seen them."""
    function, types = module["main"], ports.input_types(module)
    feed = {name: ports.as_taken(name, value, types[name]) for name, value in feed.items()}
    record = capture_of(function)
    if record is None or record.body is not function.body:
        return module, check_inputs(module, feed)
    is_seen = record.inputs.keys() >= types.keys()
    if not is_seen or not all(measure(record.inputs[n], feed[n]).agrees for n in feed):
        module = record.again(feed)
    return module, {**example_inputs(module["main"])}
