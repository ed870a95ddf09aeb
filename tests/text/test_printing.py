import contextlib
import io
import json
import re

import numpy as np
import pytest

from irviz import IRModule, IRVizError, relay, text
from irviz.analysis.inference import infer
from irviz.ir import Constant, Function, Op, Span, TensorData, TensorType, Var
from tests.support.reference import cases, reference_path


@pytest.mark.parametrize("case", cases("build"))
def test_built_programs_print_as_recorded(case):
    scope = {"relay": relay, "np": np, "IRModule": IRModule}
    exec(case["python"], scope)
    result = scope["result"]
    assert str(result) == case["text"]

    module = result if isinstance(result, IRModule) else IRModule.from_expr(result)
    if case.get("typed", "") is None:
        with pytest.raises(IRVizError):
            relay.transform.InferType()(module)
    else:
        typed = relay.transform.InferType()(module)
        assert str(typed) == case.get("typed", str(typed))
        assert typed["main"].checked_type.ret_type == typed["main"].body.checked_type


def test_the_printing_document_gives_what_it_shows():
    document = reference_path("examples", "printing.txt").read_text(encoding="utf-8")
    listings = [
        re.sub(r"(?m)^ +\d+\. ", "", listing[0]).rstrip("\n")
        for listing in re.finditer(r"(?m)(?:^ +\d+\. .*\n?)+", document)
    ]
    assert len(listings) == 6
    for code, shown in zip(listings[::2], listings[1::2], strict=True):
        old_dialect = re.sub(
            r"(?m)^( +)print\((\w+).*", r'\1print(\2.astext(version="0.0.4"))', code
        )
        scope = {"relay": relay}
        exec(old_dialect, scope)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            scope[re.match(r"def (\w+)", code)[1]]()
        assert printed.getvalue().rstrip("\n") == shown


def pooled(padding):
    image = relay.var("image", shape=(1, 2, 4, 4))
    return relay.nn.max_pool2d(image, pool_size=(3, 3), padding=padding) + relay.const(1.0)


def test_the_old_dialect_has_short_paddings_and_no_comments_on_variables():
    assert pooled((1, 2)).astext(version="0.0.4") == (
        "v0.0.4\n"
        "free_var %image: Tensor[(1, 2, 4, 4), float32]\n"
        "%0 = nn.max_pool2d(%image, pool_size=[3, 3], padding=[1, 2]);\n"
        "add(%0, 1f)"
    )
    assert relay.Module.from_expr(pooled((0, 0))).astext(version="0.0.4") == (
        "v0.0.4\n"
        "def @main(%image: Tensor[(1, 2, 4, 4), float32]) -> Tensor[(1, 2, 2, 2), float32] {\n"
        "  %0 = nn.max_pool2d(%image, pool_size=[3, 3]) /* ty=Tensor[(1, 2, 2, 2), float32] */;\n"
        "  add(%0, 1f /* ty=float32 */) /* ty=Tensor[(1, 2, 2, 2), float32] */\n"
        "}\n"
    )


@pytest.mark.parametrize("padding", [(0, 0), (1, 2), (0, 1, 1, 0)])
def test_the_old_dialect_reads_back(padding):
    module = IRModule.from_expr(pooled(padding) * relay.const(np.ones(1, "float32")))
    assert str(text.parse(module.astext(version="0.0.4"))) == str(module)


def test_an_unknown_version_is_refused():
    with pytest.raises(IRVizError, match=r"no text version '0\.0\.9'"):
        pooled((0, 0)).astext(version="0.0.9")


def test_annotate_takes_the_place_of_the_type_comments():
    x = relay.var("x", shape=())
    module = relay.Module.from_expr(relay.exp(relay.abs(x)))

    def annotate(expr):
        return f" /* {expr.op.name}! */" if isinstance(expr, relay.Call) else ""

    assert module.astext(annotate=annotate).splitlines()[1:] == [
        "def @main(%x: float32) -> float32 {",
        "  %0 = abs(%x) /* abs! */;",
        "  exp(%0) /* exp! */",
        "}",
    ]


def test_weights_are_read_only_for_the_metadata():
    loads = []

    def load():
        loads.append(1)
        return np.ones(2, "float32")

    expr = relay.exp(Constant(TensorData(TensorType((2,)), load)))
    assert str(expr) == "exp(meta[relay.Constant][0])\n"
    assert "metadata section has been omitted" in expr.astext(show_meta_data=False)
    assert text.lines(expr) == [("exp(meta[relay.Constant][0])", 0)]
    assert text.locate(expr, expr) == "%0 = exp(meta[relay.Constant][0])"
    assert not loads
    assert len(json.loads(expr.astext().partition("#[metadata]")[2])["b64ndarrays"]) == 1
    assert loads


def test_lines_carry_ids_and_the_types_given():
    module = text.parse("def @main(%x: int32) { %0 = abs(%x); let %v = negative(%0); abs(%v) }")
    assert text.lines(module, types=infer(module).type) == [
        ("def @main(%x: int32 /* ty=int32 */) {", None),
        ("  %0 = abs(%x) /* ty=int32 */;", 0),
        ("  let %v /* ty=int32 */ = negative(%0) /* ty=int32 */;", 2),
        ("  abs(%v) /* ty=int32 */", 3),
        ("}", None),
    ]


def test_locate_gives_the_id_the_text_the_function_and_the_source():
    x = Var("x")
    inner = relay.Call(Op("f"), [x], span=Span("/block/F"))
    last = Op("g")(inner)
    module = IRModule({"main": Function([], relay.const(1)), "other": Function([x], last)})
    assert text.locate(inner, module) == "%0 = f(%x) in @other (node '/block/F')"
    assert text.locate(last, last) == "%1 = g(%0)"
    assert text.locate(x, last) == "%x (ID 2)"
    assert text.locate(module["other"], module) == "@other"
