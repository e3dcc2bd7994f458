"""Restoration with the user's own operator."""

import besag
import numpy as np
import pytest
from pictures import blobs, photograph, psnr
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator
from test_restore import gaussian_precision, total_variation

RNG = np.random.default_rng(0)
SHAPE = (9, 11)
MATRIX = RNG.standard_normal((60, 99))
DATA = MATRIX @ blobs(SHAPE).ravel() + 0.1 * RNG.standard_normal(60)
PAIR = (lambda x: MATRIX @ x.ravel(), lambda y: (MATRIX.T @ y).reshape(SHAPE))


@pytest.mark.parametrize(
    "operator", [MATRIX, sparse.csr_array(MATRIX), aslinearoperator(MATRIX), PAIR]
)
def test_the_gaussian_prior_matches_a_direct_solve(operator):
    weights = np.linspace(0, 2, 60)
    normal = MATRIX.T * weights / 0.1**2
    exact = np.linalg.solve(normal @ MATRIX + gaussian_precision(SHAPE) / 0.3**2, normal @ DATA)
    options = {"prior": "gaussian", "noise": 0.1, "sigma_x": 0.3, "gap": 1e-12}
    result = besag.reconstruct(DATA, operator, shape=SHAPE, weights=weights, **options)
    np.testing.assert_allclose(result.ravel(), exact, atol=1e-4)


def test_bounds_hold_and_help():
    truth, options = blobs(SHAPE), {"shape": SHAPE, "prior": "gaussian", "noise": 0.1}
    bounded = besag.reconstruct(DATA, MATRIX, bounds=(0.1, 0.9), **options)
    assert 0.1 <= bounded.min() <= bounded.max() <= 0.9
    assert psnr(bounded, truth) > psnr(
        besag.reconstruct(DATA, MATRIX, **options).clip(0.1, 0.9), truth
    )


@pytest.mark.parametrize(("prior", "loss"), [(None, 0.5), (total_variation, 4)])
def test_sampling_pixels_is_as_good_as_inpainting(prior, loss):
    truth = photograph(96)
    seen = RNG.random(truth.shape) < 0.5
    sampling = sparse.eye_array(truth.size, format="csr")[seen.ravel()]
    result = besag.reconstruct(truth[seen], sampling, shape=truth.shape, noise=0.002, prior=prior)
    assert psnr(result, truth) > psnr(besag.inpaint(truth, ~seen), truth) - loss


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"operator": (PAIR[0], lambda y: 2 * PAIR[1](y))}, "adjoint does not match"),
        ({"operator": (lambda x: x, PAIR[1])}, "forward gave"),
        ({"operator": (lambda x: DATA * np.nan, PAIR[1])}, "forward gave NaN"),
        ({"operator": 0 * MATRIX}, "measures nothing"),
        ({"operator": print}, "operator must be"),
        ({"weights": -np.ones(60)}, "weights holds -1"),
        ({"weights": np.ones(6)}, "weights is 6"),
        ({"start": np.ones(3)}, "start is 3"),
        ({"bounds": (1, 0)}, "lowest is 1"),
        ({"data": DATA * np.nan}, "nothing known"),
        ({"shape": (1, 1, 9, 11)}, "shape is"),
    ],
)
def test_bad_input_names_its_cause(changes, cause):
    with pytest.raises(ValueError, match=cause):
        besag.reconstruct(**{"data": DATA, "operator": PAIR, "shape": SHAPE} | changes)
