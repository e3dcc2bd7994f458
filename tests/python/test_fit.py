"""Iterative proportional fitting, checked by enumerating the models that it makes."""

import besag
import cliques
import numpy as np
import pytest
from besag import Model, fit, fit_grid

SIZES, LOOP = [2, 3, 2, 4, 1, 3], [(0, 1), (2, 1), (2, 3), (3, 0), (5, 1, 3), (4, 0), (3,), (1, 2)]


def enumerated(model):
    return cliques.Factors(model.cardinalities.tolist(), model.factors())


def frequencies(samples, scope, sizes):
    counts = np.zeros([sizes[v] for v in scope])
    np.add.at(counts, tuple(samples[:, list(scope)].T), 1 / len(samples))
    return counts


@pytest.mark.parametrize("count", [12, 5000])
def test_the_models_marginals_are_the_datas(count):
    truth = cliques.with_tables(np.random.default_rng(0), SIZES, [range(6)], strength=2)
    samples = besag.sample(truth.model, count)
    model, report = fit(SIZES, LOOP, samples, return_report=True)
    fitted = enumerated(model)
    assert (report.stop, report.method) == ("converged", "exact")
    assert [scope for scope, _ in fitted.factors] == LOOP
    assert all(abs(fitted.marginal(c) - frequencies(samples, c, SIZES)).max() < 2e-6 for c in LOOP)
    assert np.isfinite(fitted.energies).all()
    assert report.log_likelihood == pytest.approx(
        np.log(fitted.joint[tuple(samples.T)]).mean(), abs=1e-3
    )
    assert report.distance == min(report.distances)


@pytest.mark.parametrize(("method", "error"), [("exact", 1e-5), ("gibbs", 0.03)])
def test_a_model_is_recovered_from_its_marginals(method, error):
    truth = cliques.with_tables(np.random.default_rng(1), SIZES, LOOP, strength=0.6)
    model = fit(
        SIZES,
        LOOP,
        marginals=[100 * truth.marginal(c) for c in LOOP],
        method=method,
        iterations=100,
    )
    assert abs(enumerated(model).joint - truth.joint).sum() / 2 < error


def test_one_sweep_fits_a_chain():
    samples = np.random.default_rng(2).integers(0, 3, (200, 4))
    _, report = fit([3] * 4, [(0, 1), (1, 2), (2, 3)], samples, return_report=True)
    assert report.iterations == 1


def test_bp_inside_matches_the_beliefs():
    truth = cliques.complete(np.random.default_rng(3), 5, strength=0.4)
    scopes = [scope for scope, _ in truth.factors] + [(0, 1, 2)]
    wanted = [truth.marginal(scope) for scope in scopes]
    model = fit(truth.sizes, scopes, marginals=wanted, method="bp")
    beliefs = besag.marginals(model, method="bp", cliques=scopes).cliques
    assert all(abs(a - b).max() < 1e-5 for a, b in zip(beliefs, wanted, strict=True))


def test_tied_cliques_share_the_true_table():
    rng = np.random.default_rng(4)
    edges, table = [(0, 1), (1, 2), (2, 3), (3, 0), (0, 2)], rng.standard_normal((3, 3))
    truth = cliques.Factors(
        [3] * 4, [*((edge, table) for edge in edges), ((1,), rng.standard_normal(3))]
    )
    scopes = [*edges, (1,)]
    model = fit(
        [3] * 4, scopes, marginals=[truth.marginal(s) for s in scopes], ties=["pair"] * 5 + ["one"]
    )
    fitted = enumerated(model)
    assert all(np.array_equal(costs, fitted.factors[0][1]) for _, costs in fitted.factors[:5])
    assert abs(fitted.joint - truth.joint).max() < 1e-4


def test_marginals_that_no_model_has_give_a_warning():
    differ = [[0.05, 0.45], [0.45, 0.05]]
    with pytest.warns(RuntimeWarning, match="did not converge"):
        model = fit([2] * 3, [(0, 1), (1, 2), (2, 0)], marginals=[differ] * 3)
    assert np.isfinite(enumerated(model).joint).all()


@pytest.mark.parametrize("shape", [(48, 48), (60, 6)])
def test_a_grids_table_is_recovered_from_its_samples(shape):
    table = np.array([[0, 0.9, 0.5], [0.9, 0.1, 0.3], [0.5, 0.3, 0.05]])
    images = besag.sample(
        Model.grid(np.zeros((*shape, 3)), table), 30000 // np.prod(shape), thin=30, burn_in=100
    )
    assert abs(fit_grid(images, iterations=60) - table).max() < 0.06


def test_bp_learns_the_table_of_a_long_chain():
    table = np.array([[0, 0.9, 0.5], [0.9, 0.1, 0.3], [0.5, 0.3, 0.05]])
    chains = besag.sample(Model.grid(np.zeros((5000, 3)), table), 20)
    assert abs(fit_grid(list(chains), method="bp") - table).max() < 0.04


def test_labels_that_never_meet_cost_much_but_not_everything():
    table = fit_grid(np.repeat([[0, 1, 2]] * 20, 10, axis=1), labels=4, method="bp")
    assert np.isfinite(table).all()
    assert table[0, 0] < table[0, 1] < table[0, 2] - 1


def test_a_table_learned_from_large_regions_keeps_each_of_them():
    y, x = np.indices((90, 120))
    truth = np.where(np.hypot(y - 40, x - 40) < 30, 2, (abs(y - 50) < 15) & (abs(x - 85) < 25))
    table, report = fit_grid(truth.T, return_report=True)
    noisy = truth + np.random.default_rng(5).normal(0, 1, truth.shape)
    labels = besag.minimize(Model.grid((noisy[..., None] - np.arange(3)) ** 2 / 2, table)).labels
    assert (report.stop, report.method) == ("converged", "bp")
    assert (labels == truth).mean() > 0.97


def test_bad_data_is_named():
    for cause, call in {
        r"samples\[1, 0\] is 2, but must be a label, from 0 to 1": lambda: fit(
            [2, 3], [(0, 1)], [[0, 2], [2, 0]]
        ),
        "a column for each of 2": lambda: fit([2, 3], [(0, 1)], np.zeros((4, 3))),
        "one or more rows": lambda: fit([2, 3], [(0, 1)], np.zeros((0, 2))),
        "samples or marginals": lambda: fit([2, 3], [(0, 1)]),
        r"marginals\[0\] has shape \(3, 2\)": lambda: fit(
            [2, 3], [(0, 1)], marginals=[np.ones((3, 2))]
        ),
        r"marginals\[0\] must be finite and at least 0": lambda: fit(
            [2], [(0,)], marginals=[[2, -1]]
        ),
        "differ in shape": lambda: fit([2, 3], [(0,), (1,)], [[0, 0]], ties=[7, 7]),
        r"images\[0\]\[0, 1\] is 5": lambda: fit_grid([[[0, 5]]], labels=2),
        "no two neighbouring": lambda: fit_grid([[[0]]]),
    }.items():
        with pytest.raises(ValueError, match=cause):
            call()
