"""`irviz.instrument`, under the other name that TVM gives it."""

from functools import partial

from irviz.ir import upward

__getattr__ = partial(upward.tvm_name_in, "instrument")
