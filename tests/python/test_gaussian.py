"""Gaussian belief propagation against the inverse matrix and the Kalman smoother."""

import numpy as np
import pytest
from besag import gaussian_marginals
from scipy import sparse


def test_a_chain_is_the_kalman_smoother():
    rng = np.random.default_rng(0)
    steps, gain, drift, noise = 300, 0.9, 0.3, 1.5
    seen, mean, variance, filtered = rng.standard_normal(steps), 0, drift, []
    for value in seen:
        pull = variance / (variance + noise)
        filtered.append((mean + pull * (value - mean), (1 - pull) * variance))
        mean, variance = gain * filtered[-1][0], gain**2 * filtered[-1][1] + drift
    smoothed = [filtered[-1]]
    for mean, variance in filtered[-2::-1]:
        ahead = gain**2 * variance + drift
        back = gain * variance / ahead
        smoothed.append(
            (
                mean + back * (smoothed[-1][0] - gain * mean),
                variance + back**2 * (smoothed[-1][1] - ahead),
            )
        )
    change = sparse.eye(steps) - gain * sparse.eye(steps, k=-1)
    result = gaussian_marginals(change.T @ change / drift + sparse.eye(steps) / noise, seen / noise)
    assert (result.stop, result.exact, result.iterations) == ("optimal", True, 2)
    assert np.allclose(result, np.transpose(smoothed[::-1]), rtol=0, atol=1e-12)


def test_a_scrambled_forest_with_repeats_and_any_scale():
    rng = np.random.default_rng(1)
    names, scale = rng.permutation(40), 10.0 ** rng.integers(-20, 20, 40)
    matrix = np.zeros((40, 40))
    for child in range(3, 40):
        matrix[names[child], names[rng.integers(child)]] = rng.standard_normal()
    matrix += matrix.T
    matrix += np.diag(abs(matrix).sum(1) + 0.01)
    information = rng.standard_normal(40)
    rows, columns = np.tile(np.indices((40, 40)).reshape(2, -1), 2)
    halves = sparse.coo_array(
        ((matrix * np.outer(scale, scale))[rows, columns] / 2, (rows, columns))
    )
    means, variances = gaussian_marginals(halves, information * scale)
    assert np.allclose(means * scale, np.linalg.solve(matrix, information))
    assert np.allclose(variances * scale**2, np.diag(np.linalg.inv(matrix)))


def test_a_grid_has_exact_means_and_owns_up_to_its_variances():
    line = sparse.diags([-1.0, 2, -1], [-1, 0, 1], (12, 12))
    matrix = sparse.kronsum(line, line)
    information = np.random.default_rng(2).standard_normal((12, 12))
    result, covariance = gaussian_marginals(matrix, information), np.linalg.inv(matrix.toarray())
    assert (result.stop, result.exact) == ("converged", False)
    assert np.allclose(result.means.ravel(), covariance @ information.ravel(), atol=1e-8)
    assert (result.variances > 1 / 4).all()
    assert (result.variances.ravel() < np.diag(covariance)).all()


def test_the_means_are_found_where_messages_diverge():
    matrix, information = 0.3 * np.eye(5) + 0.7, np.arange(5)
    result = gaussian_marginals(matrix, information)
    assert (result.stop, result.exact) == ("iterations", False)
    assert np.allclose(result.means, np.linalg.solve(matrix, information))
    assert np.allclose(result.variances, 1)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[1, 2], [2, 1]], "not positive definite"),
        ([[1, 0.5], [0, 1]], r"precision\[0, 1\] is 0.5 and precision\[1, 0\] is 0"),
        ([[1, 0], [0, 0]], "the diagonal must be positive"),
        ([[1, np.nan], [0, 1]], "precision"),
        ([[np.inf, 0], [0, 1]], "must be finite"),
        (np.eye(3), "information needs"),
    ],
)
def test_bad_matrices_are_refused(matrix, cause):
    with pytest.raises(ValueError, match=cause):
        gaussian_marginals(matrix, [1, 2])
