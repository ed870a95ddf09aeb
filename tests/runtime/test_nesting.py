import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import irviz
from irviz import relay
from irviz.ir import Function, If, Tuple, Var, post_order
from irviz.runtime.schedule import Block

DEPTH = 2000


@st.composite
def tangles(draw):
    """Ifs, functions and tuples over any earlier nodes, so that scopes share much."""
    nodes = [Var("x"), Var("y")]
    earlier = st.integers(1, 6).map(lambda back: nodes[-min(back, len(nodes))])
    for kind in draw(st.lists(st.sampled_from((If, Function, Tuple)), min_size=4, max_size=14)):
        a, b, c = draw(earlier), draw(earlier), draw(earlier)
        nodes.append({If: If(a, b, c), Function: Function([], a), Tuple: Tuple([a, b])}[kind])
    return nodes[-1], nodes[:2]


def first_reached_in(block, node):
    return (
        {node}
        if node in block
        else {each for child in node.children for each in first_reached_in(block, child)}
    )


@given(tangles())
@settings(max_examples=200)
def test_captures_are_what_a_plain_search_finds(tangle):
    root, params = tangle
    blocks = [Block([root], params)]
    for block in blocks:
        for node in filter(block.chunk_of.__contains__, post_order(block.roots)):
            if isinstance(node, If):
                inner = [block.branch(node, True), block.branch(node, False)]
            elif isinstance(node, Function):
                inner = [block.body(node)]
            else:
                continue
            found = [first_reached_in(block, each.roots[0]) for each in inner]
            assert set(block.captures(node)) == set().union(*found)
            blocks += inner


def test_a_long_else_if_chain_takes_the_right_branch():
    x, one = relay.var("x", shape=(), dtype="int32"), relay.const(1)
    counts = [x]
    for _ in range(DEPTH):
        counts.append(counts[-1] + one)
    result = x
    for count in reversed(counts):
        result = relay.If(relay.equal(count, relay.const(0)), count - x, result)
    assert irviz.run(relay.Function([x], result), {"x": np.int32(-DEPTH)})[0] == DEPTH


def test_deeply_nested_closures_see_the_outermost_variable():
    x, *params = (relay.var("p", shape=(), dtype="int32") for _ in range(DEPTH + 1))
    result = params[-1]
    for param, outer in zip(params[::-1], [x, *params][-2::-1], strict=True):
        result = relay.Function([param], result)(outer + x)
    assert irviz.run(relay.Function([x], result), {"p": np.int32(3)})[0] == 3 * (DEPTH + 1)


def test_calls_that_a_branch_shares_run_in_the_order_of_the_text():
    x, y, p = (relay.var(name, shape=(), dtype="int32") for name in "xyp")
    square = p * p
    function = relay.Function([p], square)
    first, last = function(x), function(y)
    main = relay.Function([x, y], relay.If(x < y, first + last, x) + first * last)
    assert irviz.values(main, {"x": 3, "y": -5}).compute(square) == 25
