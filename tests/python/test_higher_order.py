"""Minimising over cliques of any size."""

import besag
import cliques
import energies
import numpy as np
import pytest
from besag import minimize
from energies import close

METHODS = ["auto", "exact", "branch", "anneal", "trws", "bp", "icm"]


@pytest.mark.parametrize("kind", [{}, {"zeros": 0.2}, {"strength": 1e9}])
def test_every_method_against_enumeration(kind):
    rng = np.random.default_rng(0)
    for _ in range(25):
        problem = cliques.loopy(rng, count=12, **kind)
        least = problem.energies.min()
        for method in METHODS:
            result = minimize(problem.model, method=method, iterations=50)
            assert close(result.energy, problem.energies[tuple(result.labels)])
            assert result.lower_bound <= least or close(result.lower_bound, least)
            assert (result.stop == "infeasible") == (least == np.inf) == (result.energy == np.inf)
            if method in METHODS[:3] and least < np.inf:
                assert result.stop == "optimal"
                assert close(result.energy, least)


def test_max_product_is_exact_on_trees():
    rng = np.random.default_rng(1)
    for _ in range(20):
        problem = cliques.tree(rng)
        result = minimize(problem.model, method="bp")
        assert result.stop == "optimal"
        assert close(result.energy, problem.energies.min())


@pytest.mark.parametrize("zeros", [0, 0.12])
def test_branch_and_bound_proves_what_does_not_fit(zeros):
    rng = np.random.default_rng(2)
    methods = set()
    for _ in range(4):
        model = cliques.tangle(rng, 60, 85, zeros=zeros).model
        truth, result = minimize(model, method="exact"), minimize(model, memory_limit=4_000_000)
        assert result.stop == truth.stop
        assert close(result.energy, truth.energy)
        assert all(bound <= truth.energy + 1e-9 for _, _, bound in result.history)
        methods.add(result.method)
    assert "branch" in methods


def test_a_planted_solution_of_a_wide_model_is_found():
    rng = np.random.default_rng(3)
    problem, planted = cliques.tangle(rng, 150, 420, zeros=0.13), rng.integers(0, 2, 150)
    for scope, table in problem.factors:
        table[table < np.inf] = rng.random((table < np.inf).sum()) < 0.1
        table[tuple(planted[list(scope)])] = 0
    result = minimize(problem.model)
    assert (result.energy, result.stop) == (0, "optimal")


def test_annealing_beats_icm_on_a_grid():
    problem = energies.picture(np.random.default_rng(4), (40, 48), 4, 1 - np.eye(4), 30)
    model = problem.build()
    annealed = energies.check(problem, minimize(model, method="anneal"))
    best, greedy = minimize(model).energy, minimize(model, method="icm").energy
    assert annealed.iterations == 1000
    assert annealed.energy - best < 0.1 * (greedy - best)
    assert minimize(model, method="anneal", seconds=0.02).stop == "deadline"
    assert (
        minimize(model, method="anneal", iterations=1, start=annealed.labels).energy
        <= annealed.energy
    )


def test_a_solver_and_a_grid_take_large_factors():
    rng = np.random.default_rng(5)
    unary, triple = rng.random((2, 3, 3)), rng.random((3, 3, 3))
    model = besag.Model.grid(unary, besag.potts(), 0.2)
    model.add_factor([5, 0, 2], triple)
    solver = besag.Solver(model)
    for _ in range(3):
        pairs = [
            (edge, 0.2 * (1 - np.eye(3)))
            for edge in [(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)]
        ]
        singles = [((v,), costs) for v, costs in enumerate(unary.reshape(6, 3))]
        truth = cliques.Factors([3] * 6, [*pairs, *singles, ((5, 0, 2), triple)])
        assert close(solver.minimize().energy, truth.energies.min())
        unary[1, 2] = rng.standard_normal(3)
        solver.set_unary((1, 2), unary[1, 2])


def test_the_plot_draws_each_history():
    pytest.importorskip("matplotlib")
    from matplotlib.figure import Figure

    model = energies.picture(np.random.default_rng(6), (20, 20), 3, 1 - np.eye(3)).build()
    results = [minimize(model, method=method) for method in ("icm", "trws")]
    axes = besag.plot.energy(results, Figure().subplots())
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["icm", "trws"]
    assert list(axes.lines[2].get_ydata()[:-1]) == [step.energy for step in results[1].history]
