"""What each input is for. The graph tells where it can, and the input's name otherwise."""

import re
from enum import Enum, auto

from irviz.analysis.inference import Inference
from irviz.analysis.sizes import with_named_dims
from irviz.ir import (
    Expr,
    Fact,
    IRModule,
    TensorType,
)
from irviz.ir.dims import noting_equalities
from irviz.ir.dtypes import is_float
from irviz.ir.types import tensor_types_in
from irviz.runtime.inputs import input_names, parameter_types
from irviz.runtime.samples.decoders import find_decoder
from irviz.runtime.samples.flow import Flow, is_single


class Role(Enum):
    """A FLAG is one boolean, and a SWITCH one integer that a branch depends on."""

    REAL = auto()
    POSITIVE = auto()
    WEIGHT = auto()
    INTEGER = auto()
    INDEX = auto()
    MASK = auto()
    FLAG = auto()
    SWITCH = auto()
    CACHE_FLAG = auto()
    POSITIONS = auto()
    LENGTHS = auto()
    PAST_LENGTH = auto()
    TOTAL_LENGTH = auto()
    LAST_POSITION = auto()


_FLOAT_NAMES = {
    "mask": Role.MASK,
    r"(^|[_.])(var|variance|std|scales?|speed|gamma)$": Role.POSITIVE,
    "weight|kernel": Role.WEIGHT,
}
_DECODER_NAMES = {
    "seqlens_k": Role.LAST_POSITION,
    r"total\w*len(gth)?s?$": Role.TOTAL_LENGTH,
    r"past\w*len(gth)?s?$": Role.PAST_LENGTH,
}
_CACHE = "past|(?<!cos_)(?<!sin_)cache"
_POSITIONS = r"(position_?ids|cache_position|^positions)$"


class Signature:
    """A function's inputs by name, and what its graph asks of them.

    types: with a name for every open dimension.
    equalities: the pairs of sizes that some op needs equal, and whether 1 would do instead.
    bounds: for an input of indices, the rows of the tables that it indexes.
    """

    def __init__(self, module: IRModule, function: str) -> None:
        declared = parameter_types(module, function)
        params = dict(zip(input_names(declared), declared, strict=True))
        self.types = {name: with_named_dims(name, declared[p]) for name, p in params.items()}
        self._flags = [name for name, t in self.types.items() if is_single(t, "bool")]
        inference, body = Inference(module), module[function].body
        for name, param in params.items():
            # A decoder with two branches shows what it does with its cache in the true one.
            inference.assume(param, Fact.of(self.types[name], name in self._flags or None))
        with noting_equalities() as self.equalities:
            results = tensor_types_in(inference.type(body))
        flow = Flow(module, inference)
        self._names = {n: "\n".join([n, *flow.names.get(p, ())]) for n, p in params.items()}
        caches = [name for name, names in self._names.items() if _has(names, _CACHE)]
        self.decoder = find_decoder(self.types, results, caches)
        self.bounds = {name: flow.bounds[p] for name, p in params.items() if p in flow.bounds}
        self.roles = {name: self._role(name, param, flow) for name, param in params.items()}

    def _role(self, name: str, param: Expr, flow: Flow) -> Role:
        type_ = self.types[name]
        if name in self._flags:
            is_for_cache = self.decoder and (len(self._flags) == 1 or "cache" in name.lower())
            return Role.CACHE_FLAG if is_for_cache else Role.FLAG
        if any(is_float(tensor.dtype) for tensor in tensor_types_in(type_)):
            return Role.INDEX if name in self.bounds else _named(name, _FLOAT_NAMES) or Role.REAL
        if self.decoder and (role := _named(self._names[name], _DECODER_NAMES)):
            return role
        if _has(self._names[name], _POSITIONS):
            return Role.POSITIONS
        if name in self.bounds:
            return Role.INDEX
        if role := _named(name, {"mask": Role.MASK, "len(gth)?s?$": Role.LENGTHS}):
            return role
        if is_single(type_, "int", "uint"):
            return Role.SWITCH if param in flow.conditions else Role.INTEGER
        is_table = isinstance(type_, TensorType) and len(type_.known_shape or ()) > 1
        return Role.MASK if is_table and param in flow.masks else Role.INTEGER


def _named(name: str, roles: dict[str, Role]) -> Role | None:
    return next((r for word, r in roles.items() if _has(name, word)), None)


def _has(names: str, word: str) -> bool:
    """`names` are one a line."""
    return re.search(word, names, re.IGNORECASE | re.MULTILINE) is not None
