"""Cliques and independence against their definitions."""

import itertools

import besag
import cliques
import numpy as np


def test_maximal_cliques_against_every_subset():
    rng = np.random.default_rng(0)
    for count in list(range(30)) * 2:
        problem = cliques.loopy(rng, 8, count // 2)
        joined = {pair for scope, _ in problem.factors for pair in itertools.permutations(scope, 2)}
        subsets = (s for size in range(1, 9) for s in itertools.combinations(range(8), size))
        complete = [s for s in subsets if joined.issuperset(itertools.combinations(s, 2))]
        maximal = [s for s in complete if not any(set(s) < set(other) for other in complete)]
        assert problem.model.maximal_cliques() == sorted(maximal)


def test_a_grid_has_squares_once_it_has_diagonals():
    unary = np.zeros((2, 3, 2))
    assert len(besag.Model.grid(unary, besag.potts()).maximal_cliques()) == 7
    model = besag.Model.grid(
        unary, besag.potts(), dict.fromkeys([(0, 1), (1, 0), (1, 1), (1, -1)], 1)
    )
    assert model.maximal_cliques() == [(0, 1, 3, 4), (1, 2, 4, 5)]
    assert model.independent([(0, 0)], [(1, 2)], given=[(0, 1), (1, 1)])
    assert not model.independent([(0, 0)], [(1, 2)], given=[(0, 1)])


def test_separation_is_independence_for_random_tables():
    rng = np.random.default_rng(1)
    answers = set()
    for _ in range(100):
        problem = cliques.with_tables(
            rng, [2] * 6, [rng.permutation(6)[: rng.integers(2, 4)] for _ in range(4)]
        )
        a, b, c, d, e, _ = (int(v) for v in rng.permutation(6))
        p = problem.marginal([a, b, c, d, e]).reshape(4, 2, 4)
        factorises = np.allclose(
            p * p.sum((0, 1)), p.sum(1, keepdims=True) * p.sum(0), rtol=1e-10, atol=0
        )
        assert problem.model.independent([a, b], [c], [d, e]) == factorises
        answers.add(factorises)
    assert answers == {True, False}
