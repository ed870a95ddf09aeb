"""Gives the result of a function pass its types, and blames the pass for a new type error."""

from irviz.analysis.typing import typed_module
from irviz.analysis.verification import fault_brought_in
from irviz.ir import IRModule
from irviz.ir.errors import TypeInferenceError


class IllTypedResultError(TypeInferenceError):
    """A pass made the ill-typed `module` from a well-typed one."""

    module: IRModule


def typed_result(before: IRModule, after: IRModule, pass_name: str) -> IRModule:
    """`after` with its types. It stays untyped if it is ill-typed through no fault of the pass.

    Exporters leave ill-typed branches that are never taken, and folding may mend a program.
    """
    try:
        return typed_module(after).with_attrs(after.attrs)
    except TypeInferenceError:
        if not (fault := fault_brought_in(before, after)):
            return after
    error = IllTypedResultError(f"after the pass {pass_name}, {fault}")
    error.module = after
    raise error
