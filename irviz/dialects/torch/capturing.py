"""Runs a model eagerly under the modes that show the recorder each op and each read."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from irviz.debug.measures import measure
from irviz.debug.rounding import float_dtypes, usual_error
from irviz.dialects.torch import arguments, hints
from irviz.dialects.torch.frames import Locator
from irviz.dialects.torch.nesting import results_by_path, tensors_by_path, with_tensors
from irviz.dialects.torch.recorder import Recorder
from irviz.dialects.torch.restoring import ModelState, remembered, restored
from irviz.dialects.torch.tensors import as_array, as_tensor, require_plain
from irviz.ir import Array, Expr, Function, IRModule, Span, Tuple
from irviz.ir.errors import IRVizError, RunError, UnsupportedError
from irviz.runtime.captures import Capture
from irviz.runtime.value import read_only

# These hand a tensor's elements to Python without an op.
_READING_SELF = {"numpy", "tolist", "__array__", "__dlpack__"}
_READING_LISTS = {"as_tensor", "asarray", "new_tensor", "tensor"}


class _Ops(TorchDispatchMode):
    def __init__(self, recorder: Recorder, locator: Locator) -> None:
        super().__init__()
        self._recorder, self._locator = recorder, locator

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Or the first op would import the compiler.

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        try:
            with torch._C.DisableTorchFunction():
                return self._recorder.run(func, args, kwargs or {})
        except UnsupportedError as error:
            raise UnsupportedError(f"cannot capture {self._locator.here()}: {error}") from None


class _Reads(TorchFunctionMode):
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, read = getattr(func, "__name__", ""), []
        if name in _READING_LISTS:
            given = (*args, *(kwargs or {}).values())
            read = arguments.tensors_in([each for each in given if isinstance(each, list | tuple)])
        for tensor in args[:1] if name in _READING_SELF else read:
            with _disable_current_modes():
                self._recorder.read(tensor)
        return func(*args, **(kwargs or {}))


class TorchCapture(Capture):
    """One run of `model`. `call` has copies of its arguments, by the names of its parameters."""

    holds_weights = True

    def __init__(self, model: torch.nn.Module, call: dict[str, Any], positional: int) -> None:
        self._model, self._call, self._positional = model, call, positional
        self._state = ModelState(model)
        self._autocast = torch.get_autocast_dtype("cpu"), torch.is_autocast_enabled("cpu")
        self.inputs = {name: as_array(t) for name, t in tensors_by_path(call).items()}
        given = {each.name: each.default for each in _parameters(model)} | call
        self.numbers = {n: np.array(v) for n, v in given.items() if isinstance(v, int | float)}
        self.module = IRModule({"main": self._record()})

    def again(self, inputs: Mapping[str, Array]) -> IRModule:
        for weight in self._weights:
            weight.require_unchanged()
        with restored(self._state.now()), torch.autocast("cpu", *self._autocast):
            # The user may have gone on to change an attribute, a layer or the mode.
            self._state.put_back()
            same = TorchCapture(self._model, self._call, self._positional)
            if not _is_same_run(self, same):
                raise RunError(
                    "the model no longer gives what it did when it was captured, so it cannot "
                    "stand for that run on other inputs: capture it again"
                )

            def replaced(name: str, old: torch.Tensor) -> torch.Tensor:
                return as_tensor(inputs[name]).to(old.dtype, copy=True) if name in inputs else old

            call = with_tensors(self._call, replaced)
            return TorchCapture(self._model, call, self._positional).module

    def explain(self, own: Sequence[Expr], other: Sequence[Expr]) -> tuple[Expr | None, str]:
        return hints.explain(self, own, other)

    def _record(self) -> Function:
        call = with_tensors(self._call, _copied)
        values, keywords = list(call.values()), list(call.items())[self._positional :]
        locator = Locator(self._model, TorchCapture._record.__code__)
        before = tensors_by_path(call) | remembered(self._model)
        with restored(self._state) as undo, torch.no_grad():
            recorder = Recorder(self._model, locator, undo)
            params = [recorder.input(name, t) for name, t in tensors_by_path(call).items()]
            # Below autograd, an op such as `linear` arrives whole.
            with torch._C._AutoDispatchBelowAutograd(), _Reads(recorder), _Ops(recorder, locator):
                result = self._model(*values[: self._positional], **dict(keywords))
            is_named = isinstance(result, Mapping)
            if not (tensors := results_by_path(result, "" if is_named else "output")):
                raise IRVizError(f"the model returns no tensor, but a {type(result).__name__}")
            outputs = [recorder.output(name, tensor) for name, tensor in tensors.items()]
            self.outputs = [read_only(np.array(as_array(t))) for t in tensors.values()]
            returned = set(map(id, tensors.values()))
            changed = [
                name
                for name, new in (tensors_by_path(call) | remembered(self._model)).items()
                if id(new) not in returned and recorder.has_changed(before.get(name), new)
            ]
        self.caveats = list(hints.caveats(changed, recorder.stems))
        self._weights, self.reads = recorder.weights, recorder.reads
        for weight in self._weights:
            weight.seal(lambda tensor: recorder.has_changed(tensor, tensor))
        self.body = outputs[0] if len(outputs) == 1 else Tuple(outputs)
        return Function(params, self.body, span=Span(record=self))


def captured(model: torch.nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]) -> IRModule:
    """The module for `model(*args, **kwargs)`. Its inputs are in the order of `forward`'s."""
    for name, tensor in (*model.named_parameters(), *model.named_buffers()):
        require_plain(tensor, name)
    names = [each.name for each in _parameters(model) if each.kind <= each.POSITIONAL_OR_KEYWORD]
    call = {names[n] if n < len(names) else f"args.{n}": arg for n, arg in enumerate(args)}
    for name in call.keys() & kwargs.keys():
        raise TypeError(f"the model is given two values for {name!r}")
    call |= {name: kwargs[name] for name in (*names, *kwargs) if name in kwargs}
    return TorchCapture(model, with_tensors(call, _copied), len(args)).module


def _parameters(model: torch.nn.Module) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(model.forward).parameters.values())
    except ValueError:
        return []


def _is_same_run(old: TorchCapture, new: TorchCapture) -> bool:
    """Another number of threads may round otherwise."""
    error = measure(tuple(old.outputs), tuple(new.outputs))
    return error.relative <= usual_error(float_dtypes(*old.outputs))


def _copied(name: str, tensor: torch.Tensor) -> torch.Tensor:
    require_plain(tensor, f"the input {name!r}")
    return tensor.detach().clone()
