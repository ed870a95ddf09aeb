"""Types and dimensions as text that reads back: like `str`, with awkward names quoted."""

import re
from functools import lru_cache

from irviz.ir import Dim, TensorType, Type, dims
from irviz.ir.types import map_tensor_types
from irviz.text.names import DTYPE, quote

SYMBOL = r"[^\W\d]\w*"
is_dtype = re.compile(DTYPE).fullmatch
_is_symbol = re.compile(rf"(?!(?:min|max|meta)$){SYMBOL}").fullmatch


@lru_cache(maxsize=4096)
def type_text(type_: Type) -> str:
    """The text of a type."""
    return str(map_tensor_types(type_, _quoted_tensor))


def dim_text(dim: Dim) -> str:
    """The text of a dimension."""
    return str(_quoted_dim(dim))


def _quoted_tensor(tensor: TensorType) -> TensorType:
    shape = map(_quoted_dim, tensor.shape) if tensor.has_rank else None
    return TensorType(shape, tensor.dtype if is_dtype(tensor.dtype) else quote(tensor.dtype))


def _quoted_dim(dim: Dim) -> Dim:
    awkward = [name for name in dims.symbols_in(dim) if not _is_symbol(name)]
    if not awkward:
        return dim
    return dims.substitute(dim, {name: dims.symbol(quote(name)) for name in awkward})
