"""Where the windows of a convolution or a pool lie."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from irviz.dialects.relay.ops.rules import Ints, window_count
from irviz.ir import Dim, dims
from irviz.ir.errors import TypeRuleError
from irviz_kernels.geometry import dilated


@dataclass(frozen=True)
class Windows:
    """Each field has one number per spatial axis. `before` and `after` are the padding."""

    kernel: Ints
    strides: Ints
    dilations: Ints
    before: Ints
    after: Ints

    @classmethod
    def of(
        cls, kernel: Sequence[Dim], strides: Ints | None, dilations: Ints | None, pads: Ints | None
    ) -> Self:
        """The windows that a node's attributes describe."""
        if not all(isinstance(size, int) for size in kernel):
            raise NotImplementedError("a kernel size that only a run can tell")
        rank = len(kernel)
        sizes = tuple(map(int, kernel))
        strides, dilations = strides or (1,) * rank, dilations or (1,) * rank
        pads = pads or (0,) * 2 * rank
        if (len(strides), len(dilations), len(pads)) != (rank, rank, 2 * rank):
            raise TypeRuleError(f"strides, dilations and pads must be given for {rank} axes")
        if min(*sizes, *strides, *dilations, 1) < 1:
            raise TypeRuleError("kernel sizes, strides and dilations must be positive")
        return cls(sizes, strides, dilations, pads[:rank], pads[rank:])

    @property
    def spans(self) -> Ints:
        """How far each window reaches, its gaps included."""
        return tuple(map(dilated, self.kernel, self.dilations))

    @property
    def pads(self) -> Ints:
        """The padding as ONNX and Relay both list it."""
        return self.before + self.after

    def counts(self, sizes: Sequence[Dim]) -> tuple[Dim, ...]:
        """How many windows there are on each axis of an input of these sizes."""
        padded = [size + a + b for size, a, b in zip(sizes, self.before, self.after, strict=True)]
        return tuple(map(window_count, padded, self.spans, self.strides))

    def padded(self, auto_pad: str, sizes: Sequence[Dim]) -> Self:
        """These windows with the padding that `auto_pad` asks for on an input of these sizes."""
        if len(sizes) != len(self.kernel):
            raise TypeRuleError(f"the kernel has {len(self.kernel)} axes, the input {len(sizes)}")
        if auto_pad in ("NOTSET", ""):
            return self
        if auto_pad == "VALID":
            return self.with_total_padding([0] * len(sizes), auto_pad)
        if auto_pad not in ("SAME_UPPER", "SAME_LOWER"):
            raise NotImplementedError(f"auto_pad={auto_pad!r}")
        totals = [
            dims.maximum((dims.ceil_divide(size, stride) - 1) * stride + span - size, 0)
            if stride > 1
            else span - 1
            for size, stride, span in zip(sizes, self.strides, self.spans, strict=True)
        ]
        return self.with_total_padding(totals, auto_pad)

    def with_total_padding(self, totals: Sequence[Dim], auto_pad: str) -> Self:
        """These windows with each total shared between the two ends."""
        if not all(isinstance(total, int) for total in totals):
            raise NotImplementedError("padding that only a run can tell")
        less = tuple(int(total) // 2 for total in totals)
        more = tuple(int(total) - int(total) // 2 for total in totals)
        before, after = (less, more) if auto_pad == "SAME_UPPER" else (more, less)
        return replace(self, before=before, after=after)

    def rounded_up(self) -> Self:
        """With padding that acts as `ceil_mode`: one more window, if it starts in the input."""
        ends = zip(self.after, self.strides, self.spans, strict=True)
        after = tuple(max(pad, min(pad + stride - 1, span - 1)) for pad, stride, span in ends)
        return replace(self, after=after)


def same_sizes(sizes: Sequence[Dim], strides: Ints | None) -> tuple[Dim, ...]:
    """How many windows SAME gives on each axis. That is known even where the padding is not."""
    steps = Windows.of((1,) * len(sizes), strides, None, None).strides
    return tuple(map(dims.ceil_divide, sizes, steps))
