"""What a run or the user may change: a model's attributes, its tensors, and the random states."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch

from irviz.dialects.torch.nesting import tensors_by_path

_OF_EVERY_MODULE = vars(torch.nn.Module()).keys()


class ModelState:
    """All that, as it is now. It holds the tensors, not copies of them."""

    def __init__(self, model: torch.nn.Module) -> None:
        self._random = torch.get_rng_state(), random.getstate(), np.random.get_state()
        self._containers = [(each, each.copy()) for each in _containers(model)]
        self._tensors = [(each, each.data) for each in (*model.parameters(), *model.buffers())]

    def now(self) -> "ModelState":
        """The present state of the same parts, some of which the model may no longer have."""
        new = ModelState(torch.nn.Module())
        new._containers = [(each, each.copy()) for each, _ in self._containers]
        new._tensors = [(each, each.data) for each, _ in self._tensors]
        return new

    def put_back(self) -> None:
        """Make it so again."""
        torch.set_rng_state(self._random[0])
        random.setstate(self._random[1])
        np.random.set_state(self._random[2])
        for container, contents in self._containers:
            _refill(container, contents)
        for tensor, data in self._tensors:
            if (tensor.data_ptr(), tensor.shape) != (data.data_ptr(), data.shape):
                tensor.data = data


@contextmanager
def restored(state: ModelState) -> Iterator[ExitStack]:
    """Puts `state` back on the way out, after whatever is put on the stack that it gives."""
    with ExitStack() as undo:
        undo.callback(state.put_back)
        yield undo


def remembered(model: torch.nn.Module) -> dict[str, Any]:
    """The tensors and numbers that the model may carry from one call to the next, by path."""
    found: dict[str, Any] = dict([*model.named_parameters(), *model.named_buffers()])
    seen: set[int] = set()
    for path, module in model.named_modules():
        for name in [name for name in vars(module) if name not in _OF_EVERY_MODULE]:
            value, name = vars(module)[name], f"{path}.{name}".lstrip(".")
            if isinstance(value, int | float):
                found[name] = value
            elif id(value) not in seen:
                seen.add(id(value))
                found |= tensors_by_path(value, name)
    return found


def _containers(model: torch.nn.Module) -> Iterator[Any]:
    """The modules' attributes, and the lists, dicts and objects with tensors that those hold."""
    seen: set[int] = set()
    pending: list[Any] = [model]
    while pending:
        if id(value := pending.pop()) in seen or isinstance(value, torch.Tensor):
            continue
        seen.add(id(value))
        if isinstance(value, dict | list | set):
            yield value
        if isinstance(value, dict | list | tuple):
            pending += value.values() if isinstance(value, dict) else value
        elif isinstance(value, torch.nn.Module) or tensors_by_path(value):
            pending.append(getattr(value, "__dict__", None))


def _refill(container: Any, contents: Any) -> None:
    def identities(items: Any) -> list[int]:
        return [*map(id, items), *map(id, items.values() if isinstance(items, dict) else ())]

    if (container or contents) and identities(container) != identities(contents):
        container.clear()
        (container.extend if isinstance(container, list) else container.update)(contents)
