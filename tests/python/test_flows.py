"""Maximum flow against SciPy, and against its own certificate."""

import besag
import numpy as np
import pytest
from scipy import sparse


def check(flow, tails, heads, capacities, source, sink):
    """A feasible flow whose value a cut meets is a maximum."""
    assert ((flow.flows >= 0) & (flow.flows <= capacities * (1 + 1e-12))).all()
    nodes = len(flow.source_side)
    balance = np.bincount(heads, flow.flows, nodes) - np.bincount(tails, flow.flows, nodes)
    balance[[source, sink]] += flow.value, -flow.value
    assert abs(balance).max() <= 1e-12 * flow.value
    assert flow.source_side[[source, sink]].tolist() == [True, False]
    crossing = flow.source_side[tails] & ~flow.source_side[heads]
    assert capacities[crossing].sum() == pytest.approx(flow.value, rel=1e-12)


@pytest.mark.parametrize("seed", range(40))
def test_random_networks(seed):
    rng = np.random.default_rng(seed)
    nodes = rng.integers(2, 300)
    tails, heads = rng.integers(0, nodes, (2, rng.integers(1, 12 * nodes)))
    capacities = rng.integers(0, 50, len(tails), np.int32)
    source, sink = rng.permutation(nodes)[:2]
    matrix = sparse.csr_matrix((capacities, (tails, heads)), (nodes, nodes))
    flow = besag.maxflow(tails, heads, capacities, source, sink)
    assert flow.value == sparse.csgraph.maximum_flow(matrix, source, sink).flow_value
    for scaled in capacities, capacities * np.int64(10**11), capacities * np.pi:
        check(besag.maxflow(tails, heads, scaled, source, sink), tails, heads, scaled, source, sink)


def test_a_network_of_many_layers():
    rng = np.random.default_rng(0)
    width, layers = 40, 150
    tails = np.repeat(np.arange(width * (layers - 1)), 3)
    heads = (tails // width + 1) * width + rng.integers(0, width, len(tails))
    source, sink, row = width * layers, width * layers + 1, np.arange(width)
    tails = np.r_[tails, [source] * width, source - 1 - row]
    heads = np.r_[heads, row, [sink] * width]
    capacities = rng.integers(1, 10**4, len(tails))
    check(
        besag.maxflow(tails, heads, capacities, source, sink),
        tails,
        heads,
        capacities,
        source,
        sink,
    )


def test_infinite_capacities_and_no_arcs():
    assert besag.maxflow([0, 1], [1, 2], [np.inf, 2.5], 0, 2).flows.tolist() == [2.5, 2.5]
    assert besag.maxflow([0, 1], [1, 2], [np.inf, np.inf], 0, 2).value == np.inf
    assert besag.maxflow([], [], [], 1, 0).source_side.tolist() == [False, True]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([0], [1], [-1], 0, 1), r"capacities\[0\] is -1"),
        (([0], [1], [np.nan], 0, 1), r"capacities\[0\] is NaN"),
        (([0], [-1], [1], 0, 1), r"heads\[0\] is -1"),
        (([np.nan], [1], [1], 0, 1), r"tails\[0\] is nan"),
        (([0, 1], [1], [1], 0, 1), "heads is 1, but must be 2"),
        (([0], [1], [1], 1, 1), "the same node"),
        (([0], [1], [1], -1, 1), "source is -1"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        besag.maxflow(*arguments)
