"""Solving again after the unary costs change."""

import besag
import numpy as np
import pytest
from energies import KINDS, METHODS, check, close, costs, graph, picture, random_grid, truncated


def stroke(rng, shape):
    corner = [rng.integers(n) for n in shape]
    return tuple(slice(first, first + rng.integers(1, 9)) for first in corner)


def paint(solver, problem, shape, where, values):
    """Changes the solver, and returns the problem that it should now hold."""
    solver.set_unary(where, values)
    unary = np.float64(problem.unary).reshape(*shape, -1)
    unary[where] = values
    return graph(unary.reshape(problem.unary.shape), problem.edges, problem.tables, problem.weights)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("on_grid", [True, False])
def test_cuts_stay_exact_stroke_after_stroke(kind, on_grid):
    rng = np.random.default_rng(0)
    problem = random_grid(rng, kind, (37, 70), truncated(2, 1), 3)
    model = (problem if on_grid else problem.as_graph()).build()
    solver = besag.Solver(model)
    for turn in range(40):
        result = check(problem, solver.minimize(), besag.minimize(problem.build()).energy)
        assert result.stop == "optimal"
        brushes = [costs(rng, kind, 2), [0, 0], [0, 10**6], [np.inf, 0], [0.25, 1e30]]
        brush = brushes[rng.integers(2 + turn // 10)]
        problem = paint(solver, problem, model.shape, stroke(rng, model.shape), brush)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("on_grid", [True, False])
def test_each_method_follows_strokes(method, on_grid):
    rng = np.random.default_rng(1)
    problem = picture(rng, (60, 60), 6, truncated(6, 1, 2))
    model = (problem if on_grid else problem.as_graph()).build()
    solver = besag.Solver(model)
    first = solver.minimize(method=method)
    assert first.energy == besag.minimize(model, method=method).energy
    for label in range(4):
        where = stroke(rng, model.shape)
        problem = paint(
            solver, problem, model.shape, where, np.where(np.arange(6) == label, 0, np.inf)
        )
        fresh = besag.minimize(problem.build())
        result = check(problem, solver.minimize(method=method))
        assert (result.labels[where] == label).all()
        assert result.lower_bound <= fresh.energy
        assert result.energy <= 1.005 * fresh.energy * first.energy / besag.minimize(model).energy
    assert method != "auto" or result.iterations <= first.iterations / 3


def test_it_recovers_from_infeasible_costs_and_from_interruption():
    problem = picture(np.random.default_rng(2), (50, 50), 2, truncated(2, 1))
    solver, before = besag.Solver(problem.build()), besag.minimize(problem.build()).energy
    assert solver.minimize(seconds=0).stop == "deadline"
    solver.set_unary((3, 4), [np.inf, np.inf])
    assert solver.minimize().stop == "infeasible"
    solver.set_unary((3, 4), problem.unary[3 * 50 + 4])
    assert solver.minimize(seconds=0).stop == "deadline"
    assert solver.minimize().energy == before


@pytest.mark.parametrize(
    "where",
    [
        np.eye(4, 5, dtype=bool),
        np.s_[1:3, ::2],
        2,
        (-1, -2),
        ([0, 3], [1, 1]),
        np.s_[..., 0],
        np.s_[:0],
    ],
)
def test_where_is_a_numpy_index(where):
    rng = np.random.default_rng(3)
    unary = rng.random((4, 5, 3))
    model = besag.Model.grid(unary, besag.potts(), 0)
    solver, before = besag.Solver(model), unary.min(-1).sum()
    chosen = np.arange(20).reshape(4, 5)[where]
    unary.reshape(20, 3)[chosen] = values = rng.random((*chosen.shape, 3))
    solver.set_unary(where, values)
    assert np.array_equal(solver.minimize().labels, unary.argmin(-1))
    assert close(besag.minimize(model).energy, before)


def test_a_bad_change_changes_nothing():
    solver = besag.Solver(besag.Model.grid(np.ones((4, 5, 2)), besag.potts()))
    for where, values, cause in [
        (np.s_[0, :2], [[0, 0], [0, np.nan]], r"costs\[1, 1\] is NaN"),
        ((4, 0), [0, 0], "where does not index"),
        ((0, 0), [0, 0, 0], "costs is 3, but must be 2"),
        (np.s_[0, :2], np.zeros((3, 2)), "must fit"),
    ]:
        with pytest.raises(ValueError, match=cause):
            solver.set_unary(where, values)
    assert solver.minimize().energy == 20
    with pytest.raises(RuntimeError, match="already in use"):
        solver.minimize(progress=lambda _: solver.set_unary(0, [0, 0]))
