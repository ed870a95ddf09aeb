"""A file names each node once, so it cannot hold one that has a value in each of two functions."""

from irviz.ir import IRModule, post_order
from irviz.passes.inlining import with_own_parameters


def with_separate_parameters(module: IRModule) -> IRModule:
    """`module` with no parameter shared by functions within one global function."""
    separated = module.copy()
    for name, function in module.items():
        separated[name] = with_own_parameters(function, post_order(function))
    return separated
