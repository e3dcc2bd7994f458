"""The steps of majorization-minimization, one function each, for teaching and for building on.

They run the code of `deblur(solver="mm", boundary="circular")`, in double precision. With x the
image, y the observation and A circular convolution with the kernel,

    f(x)     = |y - A x|^2 / (2 noise^2) + sum over pairs {s, r} of b rho(x[s] - x[r])
    Q(x; x') = |y - A x|^2 / (2 noise^2) + sum over pairs {s, r} of b~ (x[s] - x[r])^2

An (8, H, W) array has a plane for each offset from s to r in `NEIGHBOURS`, and is zero where r lies
outside the image. Every function takes all the options, so that one dict serves them all. Nothing
is estimated: one whose formula has `noise` or `sigma_x` in it must be given them.
"""

import ctypes
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import VIEW, View, view
from ._context import Context, Settings, with_options
from ._library import POINTER, STATUS, declare
from ._tables import Table

__all__ = [
    "NEIGHBOURS",
    "Options",
    "influence",
    "neighbour_differences",
    "potential",
    "step_size",
    "surrogate_gradient",
    "surrogate_weights",
    "true_cost",
]

NEIGHBOURS = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))

_Reals = NDArray[np.float64]
_NUMBER = ctypes.POINTER(ctypes.c_double)
_OPTIONS = Table.named("textbook_options")


def _declare(name: str, arrays: int, result: Any) -> Any:
    return declare(f"textbook_{name}", STATUS, POINTER, *[VIEW] * arrays, POINTER, result)


_potential = _declare("potential", 1, VIEW)
_influence = _declare("influence", 1, VIEW)
_surrogate_weights = _declare("surrogate_weights", 1, VIEW)
_step_size = _declare("step_size", 2, _NUMBER)
_surrogate_gradient = _declare("surrogate_gradient", 4, VIEW)
_true_cost = _declare("true_cost", 3, _NUMBER)
_differences = declare("textbook_neighbour_differences", STATUS, POINTER, VIEW, VIEW, VIEW)


class Options(Settings, total=False):
    """The keywords of this module's functions."""

    prior: Literal["qggmrf", "gaussian"] | None
    noise: float | None
    sigma_x: float | None
    p: float | None
    q: float | None
    T: float | None


def _number(function: Any, options: Options, *arrays: View | None) -> float:
    result = ctypes.c_double()
    with Context(options) as context:
        context.call(function, *arrays, _OPTIONS.pack(context.options), result)
    return result.value


def _array(function: Any, options: Options, shape: tuple[int, ...], *arrays: View) -> _Reals:
    result = np.empty(shape)
    with Context(options) as context:
        context.call(function, *arrays, _OPTIONS.pack(context.options), View(result))
    return result


def _planes(image: View) -> tuple[int, ...]:
    return (len(NEIGHBOURS), *image.array.shape[:2])


@with_options(_OPTIONS)
def potential(differences: ArrayLike, **options: Unpack[Options]) -> _Reals:
    """rho of each difference."""
    source = view("differences", differences)
    return _array(_potential, options, source.array.shape, source)


@with_options(_OPTIONS)
def influence(differences: ArrayLike, **options: Unpack[Options]) -> _Reals:
    """rho' of each difference: how hard the prior pulls such neighbours together."""
    source = view("differences", differences)
    return _array(_influence, options, source.array.shape, source)


@with_options(_OPTIONS)
def neighbour_differences(
    image: ArrayLike, **options: Unpack[Options]
) -> tuple[_Reals, NDArray[np.bool_]]:
    """x[s] - x[r], and whether r is inside the image. Both are (8, H, W)."""
    source = view("image", image)
    result, valid = np.empty(_planes(source)), np.empty(_planes(source), np.bool_)
    with Context(options) as context:
        _OPTIONS.pack(context.options)  # only to refuse unknown keywords
        context.call(_differences, source, View(result), View(valid.view(np.uint8)))
    return result, valid


@with_options(_OPTIONS)
def surrogate_weights(image: ArrayLike, **options: Unpack[Options]) -> _Reals:
    """b~ = b rho'(d) / (2 d) at the image's differences d, and its limit where d = 0; (8, H, W)."""
    source = view("image", image)
    return _array(_surrogate_weights, options, _planes(source), source)


@with_options(_OPTIONS)
def step_size(
    weights: ArrayLike, kernel: ArrayLike | None = None, **options: Unpack[Options]
) -> float:
    """1 / (|A|^2 / noise^2 + 4 max_s sum_r b~), a step that cannot raise Q.

    The kernel matters only if it has negative elements; otherwise |A| = 1.
    """
    psf = None if kernel is None else view("kernel", kernel)
    return _number(_step_size, options, view("weights", weights), psf)


@with_options(_OPTIONS)
def surrogate_gradient(
    image: ArrayLike,
    weights: ArrayLike,
    observed: ArrayLike,
    kernel: ArrayLike,
    **options: Unpack[Options],
) -> _Reals:
    """The gradient of Q at the image. The two entries of each pair in `weights` must agree."""
    source = view("image", image)
    others = view("weights", weights), view("observed", observed), view("kernel", kernel)
    return _array(_surrogate_gradient, options, source.array.shape, source, *others)


@with_options(_OPTIONS)
def true_cost(
    image: ArrayLike, observed: ArrayLike, kernel: ArrayLike, **options: Unpack[Options]
) -> float:
    """f at the image."""
    arrays = view("image", image), view("observed", observed), view("kernel", kernel)
    return _number(_true_cost, options, *arrays)
