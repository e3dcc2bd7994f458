"""The building blocks against the textbook's equations, written out in NumPy."""

import besag
import numpy as np
import pytest
from besag import textbook
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

OFFSETS = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]
B = np.array([1 / 12 if dy and dx else 1 / 6 for dy, dx in OFFSETS])[:, None, None]
BASELINE = {"prior": "qggmrf", "noise": 0.02, "sigma_x": 0.2, "p": 1.2, "q": 2, "T": 0.1}
MODELS = [
    BASELINE,
    BASELINE | {"prior": "gaussian"},
    BASELINE | {"p": 1, "noise": 3, "sigma_x": 0.5},
    BASELINE | {"p": 1.1, "q": 1.7, "T": 2},
]
SHAPES = [(1, 1), (1, 9), (9, 1), (2, 2), (7, 13), (41, 5), (70, 37)]


def rho(d, prior, sigma_x, p, q, T, noise):
    if prior == "gaussian":
        return d**2 / (2 * sigma_x**2)
    u = abs(d / (T * sigma_x)) ** (q - p)
    return abs(d) ** p / (p * sigma_x**p) * u / (1 + u)


def rho_prime(d, prior, sigma_x, p, q, T, noise):
    if prior == "gaussian":
        return d / sigma_x**2
    u = abs(d / (T * sigma_x)) ** (q - p)
    return abs(d) ** (p - 1) / sigma_x**p * u * (q / p + u) / (1 + u) ** 2 * np.sign(d)


def differences(x):
    padded, (height, width) = np.pad(x, 1, constant_values=np.nan), x.shape
    d = np.array([x - padded[1 + dy :, 1 + dx :][:height, :width] for dy, dx in OFFSETS])
    return np.nan_to_num(d), ~np.isnan(d)


def convolve(x, kernel, sign=1):
    centre = np.array(kernel.shape) // 2
    terms = (k * np.roll(x, sign * (at - centre), (0, 1)) for at, k in np.ndenumerate(kernel))
    return sum(terms) / kernel.sum()


def misfit(x, y, kernel, noise):
    return ((y - convolve(x, kernel)) ** 2).sum() / (2 * noise**2)


def surrogate(x, weights, y, kernel, noise):
    return misfit(x, y, kernel, noise) + (weights * differences(x)[0] ** 2).sum() / 2


def problem(shape, seed=0):
    rng = np.random.default_rng(seed)
    return rng.random(shape), rng.random(shape), rng.random((3, 4))


@pytest.mark.parametrize("model", MODELS)
def test_potential_and_influence(model):
    d = np.geomspace(1e-5, 1e3, 2500) * [[-1], [1]]
    assert_allclose(textbook.potential(d, **model), rho(d, **model), rtol=1e-11)
    assert_allclose(textbook.influence(d, **model), rho_prime(d, **model), rtol=1e-11)
    rise = textbook.potential(d * 1.00001, **model) - textbook.potential(d * 0.99999, **model)
    assert_allclose(textbook.influence(d, **model), rise / (2e-5 * d), rtol=1e-6)
    assert textbook.potential(0, **model) == textbook.influence(0, **model) == 0


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (2, 3, 1, 5)])
def test_potential_takes_any_shape_type_and_layout(shape):
    d = np.arange(np.prod(shape), dtype=">i2").reshape(shape).T
    result = textbook.potential(d, **BASELINE)
    assert (result.shape, result.dtype) == (d.shape, np.float64)
    assert_allclose(result, rho(d, **BASELINE), rtol=1e-11)


@pytest.mark.parametrize("shape", SHAPES)
def test_differences_are_in_the_order_of_the_text(shape):
    x = np.uint8(255 * problem(shape[::-1])[0]).T[::-1]
    found, valid = textbook.neighbour_differences(x)
    assert list(textbook.NEIGHBOURS) == OFFSETS
    assert valid.dtype == bool
    assert_array_equal((found, valid), differences(np.float64(x)))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("shape", SHAPES)
def test_weights_step_gradient_and_cost(shape, model):
    (x, y, kernel), noise = problem(shape), model["noise"]
    d, valid = differences(x + y)
    weights = valid * B * rho_prime(d, **model) / (2 * np.where(valid, d, 1))
    assert_allclose(textbook.surrogate_weights(x + y, **model), weights, rtol=1e-10)

    step = 1 / (1 / noise**2 + 4 * weights.sum(0).max())
    assert textbook.step_size(weights, **model) == pytest.approx(step, rel=1e-12)

    d = differences(x)[0]
    gradient = convolve(convolve(x, kernel) - y, kernel, -1) / noise**2 + 2 * (weights * d).sum(0)
    found = textbook.surrogate_gradient(x, weights, y, kernel, **model)
    assert_allclose(found, gradient, atol=1e-11 * abs(gradient).max())

    cost = misfit(x, y, kernel, noise) + (B * rho(d, **model)).sum() / 2
    assert textbook.true_cost(x, y, kernel, **model) == pytest.approx(cost, rel=1e-11)


def test_the_weight_of_equal_neighbours_is_the_limit():
    flat = np.full((4, 5), 0.3)
    limit = differences(flat)[1] * B / (1.2 * 0.2**2 * 0.1**0.8)
    assert_allclose(textbook.surrogate_weights(flat, **BASELINE), limit, rtol=1e-12)
    assert np.isfinite(textbook.surrogate_weights(flat, **MODELS[3])).all()


def test_the_gradient_matches_finite_differences():
    x, y, kernel = problem((5, 6))
    weights = textbook.surrogate_weights(y, **BASELINE)
    slopes = [
        surrogate(x + e, weights, y, kernel, 0.02) - surrogate(x - e, weights, y, kernel, 0.02)
        for e in np.eye(x.size).reshape(-1, *x.shape) / 2
    ]
    gradient = textbook.surrogate_gradient(x, weights, y, kernel, noise=0.02)
    assert_allclose(gradient.ravel(), slopes, atol=1e-8)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.floats(1, 1.95), st.floats(-3, 1), st.floats(-4, 0), st.integers(0, 999))
def test_the_surrogate_lies_above_the_cost(p, log_T, log_distance, seed):
    model = BASELINE | {"p": p, "T": 10**log_T}
    at, y, kernel = problem((6, 7), seed)
    x = at + 10**log_distance * np.random.default_rng(seed).standard_normal(at.shape)
    weights = textbook.surrogate_weights(at, **model)
    rise = surrogate(x, weights, y, kernel, 0.02) - surrogate(at, weights, y, kernel, 0.02)
    cost, start = (textbook.true_cost(image, y, kernel, **model) for image in (x, at))
    assert cost <= (start + rise) * (1 + 1e-12)


@pytest.mark.parametrize("model", [*MODELS, {"prior": "qggmrf", "noise": 0.1, "sigma_x": 0.3}])
@pytest.mark.parametrize(("shape", "dip"), [((33, 40), 0), ((41, 5), 0), ((16, 16), 0.3)])
def test_looping_the_blocks_is_the_solver(shape, dip, model):
    _, y, kernel = problem(shape)
    kernel -= dip
    x, costs = y, [textbook.true_cost(y, y, kernel, **model)]
    for _ in range(4):
        weights = textbook.surrogate_weights(x, **model)
        step = textbook.step_size(weights, kernel, **model)
        for _ in range(3):
            x = x - step * textbook.surrogate_gradient(x, weights, y, kernel, **model)
        costs.append(textbook.true_cost(x, y, kernel, **model))
    solved, report = besag.deblur(
        y, kernel, boundary="circular", solver="mm", outer=4, inner=3, return_report=True, **model
    )
    assert_allclose(x, solved, atol=1e-10)
    assert_allclose(costs, report.energies, rtol=1e-11)


def test_threads_do_not_change_the_bits():
    x, y, kernel = problem((300, 400))
    weights = textbook.surrogate_weights(y, **BASELINE)
    one, three = (
        textbook.surrogate_gradient(x, weights, y, kernel, threads=n, **BASELINE) for n in (1, 3)
    )
    assert_array_equal(one, three)


X, WEIGHTS = np.ones((4, 5)), np.ones((8, 4, 5))
LOPSIDED = WEIGHTS * np.arange(8)[:, None, None]


@pytest.mark.parametrize(
    ("name", "arguments", "options", "message"),
    [
        ("potential", [1], {"sigma_x": None}, "sigma_x must be given"),
        ("potential", [1], {"sigma_x": 0}, "sigma_x is 0"),
        ("potential", [1], {"p": 2}, "p is 2, but must be below q"),
        ("potential", [1], {"prior": "learned"}, "one of 'qggmrf', 'gaussian'"),
        ("potential", [[0, np.nan]], {}, "differences holds NaN"),
        ("influence", [-1e200], {}, "differences holds a value beyond"),
        ("influence", [1j], {}, "differences has dtype complex"),
        ("neighbour_differences", [WEIGHTS], {}, "image is 8x4x5, but must be HxW"),
        ("surrogate_weights", [X[:0]], {}, "image is 0x5"),
        ("surrogate_weights", [X * np.inf], {}, "image holds NaN or an infinite"),
        ("step_size", [WEIGHTS], {"noise": None}, "noise must be given"),
        ("step_size", [X], {}, "weights is 4x5, but must be 8xHxW"),
        ("step_size", [WEIGHTS[:4]], {}, "weights is 4x4x5, but must be 8x4x5"),
        ("step_size", [-WEIGHTS], {}, "never negative"),
        ("surrogate_gradient", [X.T, WEIGHTS, X, X], {}, "weights is 8x4x5, but must be 8x5x4"),
        ("surrogate_gradient", [X, LOPSIDED, X, X], {}, "plane 0 than in plane 7"),
        ("true_cost", [X, X.T, X], {}, "observed is 5x4, but must be 4x5"),
        ("true_cost", [X, X, 0 * X], {}, "kernel sums to zero"),
        ("true_cost", [X, X, WEIGHTS], {}, "kernel is 8x4x5"),
    ],
)
def test_bad_arguments_are_named(name, arguments, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(textbook, name)(*arguments, **BASELINE | options)


@pytest.mark.parametrize("limit", [1, 50_000, 400_000])
def test_the_memory_limit_holds(limit):
    x, y, kernel = problem((200, 200))
    weights = np.ones((8, 200, 200))
    for function, *arguments in (
        (textbook.neighbour_differences, x),
        (textbook.surrogate_weights, x),
        (textbook.step_size, weights, kernel),
        (textbook.surrogate_gradient, x, weights, y, kernel),
        (textbook.true_cost, x, y, kernel),
    ):
        with pytest.raises(MemoryError):
            function(*arguments, memory_limit=limit, **BASELINE)
