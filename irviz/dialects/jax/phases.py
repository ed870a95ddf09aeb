"""Which steps the outputs need, and which of them are there only for a gradient.

JAX marks the transposed steps. What the forward pass prepares for them, such as the 0.5 / sqrt(x)
of a square root, has no mark. It is told by leading to no forward result, used or not.
"""

from collections.abc import Iterable, Iterator

from irviz_kernels.unstable import Tensor
from irviz_kernels.unstable.reading import Application, Subprogram


def needed_steps(program: Subprogram) -> list[Application]:
    """Those that an output depends on, in order. A debug print is not among them."""
    tensors, steps = set(program.outputs), []
    for step in reversed(program.steps):
        if not tensors.isdisjoint(step.results):
            tensors.update(_read_by(step))
            steps.append(step)
    return steps[::-1]


def forward_steps(program: Subprogram) -> set[Application]:
    """The steps that the function would have without its gradients, in bodies too."""
    found: set[Application] = set()
    _forward_inputs(program, program.outputs, found)
    return found


def _forward_inputs(
    program: Subprogram, outputs: Iterable[Tensor], found: set[Application]
) -> list[bool]:
    """For each input, whether it leads to `outputs` or to another forward result."""
    forward, used = set(outputs), set(program.outputs)
    # What JAX hoists out of a scan loses its marks, but the transposed scan still captures it.
    hoisted: set[Tensor] = set()
    for step in reversed(program.steps):
        wanted = [each in forward or each not in used for each in step.results]
        used.update(_read_by(step))
        is_plain = step.setting.derived_at is None and hoisted.isdisjoint(step.results)
        if not step.setting.is_transposed and (is_plain or any(wanted) or not wanted):
            found.add(step)
            forward.update(_through_bodies(step, wanted, found) if step.bodies else step.operands)
        elif step.name == "scan":
            hoisted.update(step.bodies[0].captured)
        elif not hoisted.isdisjoint(step.results):
            hoisted.update(step.operands)
    return [each in forward for each in program.inputs]


def _through_bodies(step: Application, wanted: list[bool], found: set[Application]) -> set[Tensor]:
    # A branch's index is always read.
    forward = set(step.operands if step.name == "cond" else ())
    while True:
        before = list(wanted)
        for body in step.bodies:
            is_condition = step.name == "while" and body is step.bodies[0]
            outputs = (t for n, t in enumerate(body.outputs) if is_condition or wanted[n])
            inputs = _forward_inputs(body, outputs, found)
            outer = [*step.operands, *body.captured][::-1]
            forward.update(t for t, is_read in zip(outer, inputs[::-1], strict=False) if is_read)
            wanted[: step.carried] = map(max, wanted[: step.carried], inputs)
        if wanted == before:
            return forward


def _read_by(step: Application) -> Iterator[Tensor]:
    yield from step.operands
    for body in step.bodies:
        yield from body.captured
