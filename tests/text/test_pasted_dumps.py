import numpy as np
import pytest

import irviz

MAIN = "def @main(%x: Tensor[(2), float32]) {\n  negative(%x)\n}\n"
PRELUDE = "type List[A] {\n  Cons(A, List[A]),\n  Nil,\n}\n\ntype Storage {\n  \n}\n\n"


@pytest.fixture
def load(tmp_path):
    def load_text(source):
        (tmp_path / "dump.relay").write_text(source)
        return irviz.load(tmp_path / "dump.relay")

    return load_text


@pytest.mark.parametrize(
    "before",
    [
        '[12:01:02] /src/ir/transform.cc:679: PrintIR():\n#[version = "0.0.5"]\n',
        '\n[12:01:02] transform.cc:679: #[version = "0.0.5"]\n',
        "[12:01:02] transform.cc:679: ",
        "After FoldConstant:\r\n",
        PRELUDE,
        f'PrintIR(imported):\n#[version = "0.0.5"]\n{PRELUDE}',
    ],
)
def test_what_a_log_puts_before_the_functions_is_passed_over(load, before):
    (result,) = irviz.run(load(before + MAIN), {"x": np.array([1, 2], "float32")})
    assert result.tolist() == [-1, -2]


def test_an_error_after_a_title_keeps_its_line_number(load):
    with pytest.raises(irviz.IRVizError, match="line 3"):
        load("After FuseOps:\n" + MAIN.replace("(%x)", "(%y)"))


@pytest.mark.parametrize(
    ("call", "op"),
    [
        ("vision.nms(%x, meta[relay.attrs.NonMaximumSuppressionAttrs][0])", "vision.nms"),
        ("reshape(%x, newshape=[-1], reverse=True)", "reshape"),
    ],
)
def test_a_call_with_attributes_that_we_cannot_read_opens_and_does_not_run(load, call, op):
    mod = load(MAIN.replace("negative(%x)", call))
    assert mod["main"].body.op.name == op
    with pytest.raises(
        irviz.IRVizError, match=f"cannot compute.*{op}.*attributes|no op called 'vision"
    ):
        irviz.run(mod, {"x": np.ones(2, "float32")})
