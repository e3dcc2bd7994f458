"""Three checks of besag's building blocks, each against something worked out another way."""

import besag
import numpy as np
from besag import textbook
from scipy import fft
from scipy.sparse.linalg import LinearOperator, cg

from .experiments import GAUSSIAN, NOISE, QGGMRF, TEXTBOOK, restore

SMALL = (12, 16)
TRIALS = 1000
GAUSSIAN_STEPS = 2000
PAIRS = [(0, 1, 1 / 6), (1, 0, 1 / 6), (1, 1, 1 / 12), (1, -1, 1 / 12)]


def surrogate(x, weights, y, kernel):
    """Q. The planes hold each pair twice."""
    misfit = y - besag.blur(x, kernel, boundary="circular")
    differences, _ = textbook.neighbour_differences(x)
    return (misfit**2).sum() / (2 * NOISE**2) + (weights * differences**2).sum() / 2


def gradient_error(kernel):
    """The largest error and the largest element. Central differences of a quadratic are exact."""
    x, at, y = np.random.default_rng(0).random((3, *SMALL))
    weights = textbook.surrogate_weights(at, **QGGMRF)
    gradient = textbook.surrogate_gradient(x, weights, y, kernel, **QGGMRF).ravel()
    slopes = [
        surrogate(x + half, weights, y, kernel) - surrogate(x - half, weights, y, kernel)
        for half in np.eye(x.size).reshape(-1, *SMALL) / 2
    ]
    return abs(gradient - slopes).max(), abs(gradient).max()


def smallest_slack(kernel):
    """Of Q(x; x') - Q(x'; x') + f(x') - f(x), for smooth and rough x' and for x near and far."""
    rng = np.random.default_rng(0)

    def slack():
        roughness, distance = 10 ** rng.uniform(-3, 0, 2)
        y, at = roughness * rng.random((2, *SMALL))
        x = at + distance * rng.standard_normal(SMALL)
        weights = textbook.surrogate_weights(at, **QGGMRF)
        above = [
            surrogate(image, weights, y, kernel) - textbook.true_cost(image, y, kernel, **QGGMRF)
            for image in (x, at)
        ]
        return above[0] - above[1]

    return min(slack() for _ in range(TRIALS))


def gaussian_solution(y, kernel):
    """Solves (A'A + (noise / sigma_x)^2 L) x = A'y to rounding, without besag. The Laplacian L does
    not wrap around, so the Fourier solution only preconditions conjugate gradients."""
    (height, width), smoothing = y.shape, (NOISE / GAUSSIAN["sigma_x"]) ** 2
    padded = np.pad(kernel, [(0, height - kernel.shape[0]), (0, width - kernel.shape[1])])
    transfer = fft.rfft2(np.roll(padded, [-(side // 2) for side in kernel.shape], (0, 1)))
    power = abs(transfer) ** 2
    u, v = 2 * np.pi * fft.fftfreq(height)[:, None], 2 * np.pi * fft.rfftfreq(width)
    wrapped = power + smoothing * sum(2 * b * (1 - np.cos(dy * u + dx * v)) for dy, dx, b in PAIRS)

    def filtered(x, spectrum):
        return fft.irfft2(fft.rfft2(x.reshape(y.shape)) * spectrum, y.shape)

    def hessian(x):
        x, result = x.reshape(y.shape), filtered(x, power)
        for dy, dx, b in PAIRS:
            s = np.s_[: height - dy, max(0, -dx) : width - max(0, dx)]
            r = np.s_[dy:, max(0, dx) : width - max(0, -dx)]
            pull = smoothing * b * (x[s] - x[r])
            result[s] += pull
            result[r] -= pull
        return result

    def operator(function):
        return LinearOperator((y.size, y.size), lambda x: function(x).ravel(), dtype=float)

    right = filtered(y, transfer.conj()).ravel()
    x, _ = cg(operator(hessian), right, rtol=1e-14, M=operator(lambda x: filtered(x, 1 / wrapped)))
    return x.reshape(y.shape)


def gaussian_distance(y, kernel):
    options = GAUSSIAN | TEXTBOOK | {"inner": GAUSSIAN_STEPS // TEXTBOOK["outer"]}
    return abs(restore(y, kernel, options).image - gaussian_solution(y, kernel)).max()
