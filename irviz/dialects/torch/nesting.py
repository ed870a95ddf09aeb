"""The tensors in a model's arguments and results: in tuples, dicts, and objects such as caches."""

import copy
from collections.abc import Callable, Mapping, MutableMapping
from enum import Enum
from io import IOBase
from logging import Logger
from types import ModuleType
from typing import Any

import torch

from irviz.dialects.torch.tensors import scalar_tensor

Change = Callable[[str, torch.Tensor], torch.Tensor]


def tensors_by_path(value: Any, path: str = "", around: tuple[int, ...] = ()) -> dict[str, Any]:
    """Each tensor in `value`, in order, under a name such as `cache.layers.0.keys`."""
    if isinstance(value, torch.Tensor):
        return {path: value}
    found: dict[str, Any] = {}
    for key, item in () if id(value) in around else _parts(value).items():
        found |= tensors_by_path(item, _joined(path, key), (*around, id(value)))
    return found


def results_by_path(value: Any, path: str) -> dict[str, Any]:
    """The same, with the numbers in tuples and dicts as tensors too."""
    if isinstance(value, int | float):
        return {path: scalar_tensor(value)}
    if not isinstance(value, Mapping | tuple | list):
        return tensors_by_path(value, path)
    parts = (results_by_path(item, _joined(path, key)) for key, item in _parts(value).items())
    return {name: tensor for part in parts for name, tensor in part.items()}


def with_tensors(value: Any, change: Change, path: str = "", around: tuple[int, ...] = ()) -> Any:
    """A copy of `value` that the model may alter, with `change` applied to each tensor."""
    if isinstance(value, torch.Tensor):
        return change(path, value)
    if id(value) in around:
        return value
    parts = {
        key: with_tensors(item, change, _joined(path, key), (*around, id(value)))
        for key, item in _parts(value).items()
    }
    if isinstance(value, tuple):
        return getattr(value, "_make", type(value))(parts.values()) if parts else value
    if isinstance(value, list | MutableMapping):
        new = copy.copy(value)
        for key, item in parts.items():
            new[key] = item
        return new
    if isinstance(value, Mapping):
        return parts
    if not parts or (new := copy.copy(value)) is value:
        return value
    for key, item in parts.items():
        object.__setattr__(new, key, item)
    return new


def _parts(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple | list):
        return dict(enumerate(value))
    if callable(value) or isinstance(value, ModuleType | Enum | Logger | IOBase):
        return {}
    slots = (name for name in getattr(value, "__slots__", ()) if not name.startswith("__"))
    held = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return held | getattr(value, "__dict__", {})


def _joined(path: str, key: object) -> str:
    return f"{path}.{key}" if path else str(key)
