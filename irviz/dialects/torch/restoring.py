"""Puts back what a run changes: the model's attributes, its tensors, and the random states."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch

from irviz.dialects.torch.nesting import tensors_by_path


@contextmanager
def restored(model: torch.nn.Module) -> Iterator[ExitStack]:
    """Undoes all that on the way out, with whatever else is put on the stack that it gives."""
    with ExitStack() as undo:
        undo.enter_context(torch.random.fork_rng(devices=[]))
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        for container in _containers(model):
            undo.callback(_refill, container, container.copy())
        for tensor in (*model.parameters(), *model.buffers()):
            undo.callback(_point_at, tensor, tensor.data)
        yield undo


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

    if identities(container) != identities(contents):
        container.clear()
        (container.extend if isinstance(container, list) else container.update)(contents)


def _point_at(tensor: torch.Tensor, data: torch.Tensor) -> None:
    if (tensor.data_ptr(), tensor.shape) != (data.data_ptr(), data.shape):
        tensor.data = data
