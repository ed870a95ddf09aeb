"""Seeded sample inputs, valid where the graph or a name says what valid is."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from irviz import runtime
from irviz.ir import Expr, IRModule
from irviz.ir.errors import IRVizError
from irviz.ir.module import as_module
from irviz.runtime.samples.drawing import Flavour, draw_inputs
from irviz.runtime.samples.roles import Role, Signature
from irviz.runtime.samples.sizing import Sizing, choose_sizes
from irviz.runtime.value import Value, is_tensor

# A decoder takes a batch either as a prompt or one token at a time, so there is one of each.
_PROMPT = Sizing(batch=3, length=9, side=192, past=0, new=7, are_distinct=True)
_STEP = Sizing(batch=2, length=11, side=160, past=5, new=1, are_distinct=True)
_TELLING = (
    (_PROMPT, Flavour(flags=(False,), is_padded=True, integers=(1, 9), scale=4)),
    (_STEP, Flavour(flags=(True, False), is_padded=True, integers=(-9, 9), scale=-1)),
)
_SPARE = (_STEP, Flavour(flags=(False, True), integers=(1, 9), is_positive=True))


def sample_sizes(
    module: IRModule,
    *,
    function: str = "main",
    dims: Mapping[str, int] | None = None,
    preferred: Mapping[str, int] | None = None,
) -> dict[str, int]:
    """The size that samples give each open dimension. `preferred` ones hold if they suit `dims`."""
    return choose_sizes(Signature(module, function), Sizing(preferred=preferred or {}), dims)


def sample_inputs(
    mod: IRModule | Expr,
    *,
    dims: Mapping[str, int] | None = None,
    seed: int = 0,
    function: str = "main",
) -> dict[str, Value]:
    """Random inputs that `mod` can run on. `dims` gives sizes to the symbols in their shapes.

    A dimension without a name goes by its input and axis, as in `{"image[0]": 4}`. Sizes that the
    graph ties together follow each other, as a decoder's mask follows its cache. Indices stay
    within the table that they index, masks are all ones, and weights are scaled to their fan-in.
    The same seed gives the same values.
    """
    signature = Signature(as_module(mod), function)
    return draw_inputs(signature, choose_sizes(signature, Sizing(), dims), Flavour(), seed)


def telling_samples(
    module: IRModule, dims: Mapping[str, int] | None = None
) -> list[dict[str, Value]]:
    """A few seeded feeds that can tell models apart. The first is that of `sample_inputs`.

    The others have a batch above 1, distinct sizes, padded masks, varied integers and each flag
    both ways. Each is tried on `module`, and made plainer until it runs.
    """
    signature = Signature(module, "main")
    usual = choose_sizes(signature, Sizing(), dims)
    feeds = [draw_inputs(signature, usual, Flavour(flags=(True,)), 0)]
    if not signature.types or (outputs := _outputs(module, feeds[0])) is None:
        return feeds
    flags = list(signature.roles.values()).count(Role.FLAG)
    # A NaN hides what it took the place of, and most come of a negative number.
    has_nan = any(is_tensor(output) and np.any(output != output) for output in outputs)
    for sizing, flavour in (*_TELLING, _SPARE) if flags > 1 or has_nan else _TELLING:
        plainer = replace(sizing, past=Sizing.past, new=None, are_distinct=False)
        sizings = [sizing, replace(sizing, are_distinct=False), plainer, Sizing(sizing.batch)]
        sizings += [replace(sizing, batch=1, are_distinct=False), Sizing()]
        sizes = [choose_sizes(signature, each, dims) for each in sizings]
        flavours = (flavour, replace(flavour, integers=(1, 4)), replace(flavour, integers=(1, 1)))
        candidates = (
            draw_inputs(signature, size, each, 0)
            for index, size in enumerate(sizes)
            if size not in sizes[:index]
            for each in (flavours if Role.INTEGER in signature.roles.values() else (flavour,))
        )
        valid = (feed for feed in candidates if _outputs(module, feed) is not None)
        if (feed := next(valid, None)) is not None:
            feeds.append(feed)
    return feeds


def _outputs(module: IRModule, feed: Mapping[str, Value]) -> list[Value] | None:
    try:
        return runtime.run(module, feed)
    except IRVizError:
        return None
