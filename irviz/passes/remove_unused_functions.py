"""RemoveUnusedFunctions."""

from collections.abc import Iterable

from irviz.ir import GlobalVar, IRModule
from irviz.ir.errors import IRVizError
from irviz.ir.module import with_callees
from irviz.passes.context import PassContext, PassInfo
from irviz.passes.manager import ModulePass, Pass, built_in


@built_in
def RemoveUnusedFunctions(entry_functions: Iterable[str] | None = None) -> Pass:
    """Keep only the functions that `entry_functions`, by default `main`, refer to at any remove."""
    if isinstance(entry_functions, str):
        raise IRVizError(f"entry_functions is a list of names: write [{entry_functions!r}]")
    entries = ["main"] if entry_functions is None else list(entry_functions)

    def remove(module: IRModule, context: PassContext) -> IRModule:
        names = [module.get_global_var(name).name_hint for name in entries]
        for name in dict(module.items()).keys() - reachable_functions(module, names):
            del module[name]
        return module

    return ModulePass(remove, PassInfo(1, "RemoveUnusedFunctions"))


def reachable_functions(module: IRModule, entries: Iterable[str]) -> set[str]:
    """The names of `entries` and of all the functions that they need."""
    if len(module.items()) == 1:  # As with most models, which are then not walked.
        return {name for name in entries if name in module}
    nodes = with_callees(module, [GlobalVar(name) for name in entries])
    return {node.name_hint for node in nodes if isinstance(node, GlobalVar) and node in module}
