"""The errors that irviz raises."""

from irviz.ir.tracebacks import notebook_traceback


class IRVizError(Exception):
    """The base of every error that irviz raises.

    A notebook shows it without irviz's own frames, unless `%xmode Verbose` is on.
    """

    def _render_traceback_(self) -> list[str]:
        return notebook_traceback(self)


TVMError = IRVizError


class LoadError(IRVizError):
    """A file or message could not be read as a model."""


class SaveError(IRVizError):
    """Something could not be written in the format asked for."""


class TypeRuleError(IRVizError):
    """An op's operands or attributes break its type rule. Inference adds the place."""


class TypeInferenceError(IRVizError):
    """A program is ill-typed."""


class InputError(IRVizError):
    """The inputs given do not fit the module's parameters."""


class RunError(IRVizError):
    """An expression could not be computed."""


class UnsupportedError(RunError):
    """An op, or this use of it, is outside what irviz can compute."""


class NotFoundError(IRVizError, KeyError):
    """No expression, function or op goes by this ID or name."""

    def __str__(self) -> str:
        # KeyError would put the message in quotes.
        return str(self.args[0])
