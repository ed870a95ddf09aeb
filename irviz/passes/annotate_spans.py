"""AnnotateSpans: point each expression at its line in the module's text."""

from irviz import text
from irviz.ir import Expr, Function, IRModule, Span
from irviz.ir.rewriting import transform
from irviz.passes.context import PassContext, PassInfo
from irviz.passes.manager import ModulePass, Pass, built_in
from irviz.passes.typed_results import typed_result


@built_in
def AnnotateSpans() -> Pass:
    """Give each expression that has a line in `mod.astext()`, and no source yet, a span there."""
    return ModulePass(_annotate, PassInfo(0, "AnnotateSpans"))


def _annotate(module: IRModule, context: PassContext) -> IRModule:
    annotated = module.copy()
    above = 1  # The header.
    for variable, function in module.functions_items():
        lines = text.lines(module, function=variable.name_hint)
        exprs = text.number(module, function=variable.name_hint).exprs
        spans = {
            exprs[id_]: Span("GeneratedSource", number, len(line) - len(line.lstrip()) + 1)
            for number, (line, id_) in enumerate(lines, above + 1)
            if id_ is not None
        }
        annotated[variable] = _with_spans(function, spans)
        above += len(lines) + 1
    return typed_result(module, annotated, "AnnotateSpans")


def _with_spans(function: Function, spans: dict[Expr, Span]) -> Function:
    unplaced = {node: span for node, span in spans.items() if node.span is None}
    return transform(
        function, lambda old, new: new.with_span(unplaced[old]) if old in unplaced else new
    )
