import numpy as np
import pytest

from irviz import IRModule, IRVizError, relay
from tests.support.reference import cases


@pytest.mark.parametrize("case", cases("build"))
def test_builds_prints_and_types_as_tvm_does(case):
    scope = {"relay": relay, "np": np, "IRModule": IRModule}
    exec(case["python"], scope)
    result = scope["result"]
    assert str(result) == case["text"]

    module = result if isinstance(result, IRModule) else IRModule.from_expr(result)
    if case.get("typed", "") is None:
        with pytest.raises(IRVizError):
            relay.transform.InferType()(module)
    else:
        typed = str(relay.transform.InferType()(module))
        assert typed == case.get("typed", typed)
