"""Declares the ops of a family that share one type rule but not their attributes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from irviz.ir import Op, op
from irviz.ir.operator import register_op


def op_with_rule(
    name: str, *, rule: Callable[..., Any], **options: Any
) -> Callable[[Callable[..., None]], Op]:
    """Like `op`, but the decorated function gives only the signature and the documentation."""
    return lambda signature: register_op(replace(op(name, **options)(signature), rule=rule))
