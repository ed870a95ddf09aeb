"""Errors under TVM's names. irviz does not tell its first three apart."""

from irviz.ir.errors import TVMError, UnsupportedError

__all__ = ["DiagnosticError", "InternalError", "OpNotImplemented", "TVMError"]

DiagnosticError = InternalError = TVMError
OpNotImplemented = UnsupportedError
