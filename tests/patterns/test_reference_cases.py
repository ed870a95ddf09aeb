import pytest

from irviz import IRModule, relay
from irviz.relay import dataflow_pattern
from tests.support.reference import cases, tensor


@pytest.mark.parametrize("case", cases("patterns"))
def test_matches_partitions_and_rewrites_as_tvm_does(case):
    constants = [relay.Constant(tensor(record)) for record in case["constants"]]
    main = relay.parse(case["source"], init_meta_table={"relay.Constant": constants})["main"]
    scope = {"relay": relay, **vars(dataflow_pattern)}
    exec(case["pattern"], scope)
    pattern = scope["pattern"]

    def typed(body):
        module = IRModule.from_expr(relay.Function(main.params, body))
        return str(relay.transform.InferType()(module))

    assert pattern.match(main.body) is case["matches"]
    assert pattern.explain(main.body).matches is case["matches"]
    if "partitioned_typed" in case:
        partitioned = pattern.partition(main.body, case["partition_attrs"])
        assert typed(partitioned) == case["partitioned_typed"]
    if "rewritten_typed" in case:
        rewritten = dataflow_pattern.rewrite(scope["callback"], main.body)
        assert typed(rewritten) == case["rewritten_typed"]
