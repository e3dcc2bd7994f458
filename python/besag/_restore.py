"""Blurring and deblurring."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import VIEW, Shape, View, as_dtype, real_array, view
from ._context import Context, Settings, Stop, with_options
from ._library import POINTER, STATUS, declare
from ._tables import Table

_BLUR = Table.named("blur_options")
_DEBLUR = Table.named("deblur_options")
_DEBLUR_REPORT = Table.named("deblur_report")

_blur_shape = declare("blur_shape", STATUS, POINTER, VIEW, VIEW, POINTER, Shape)
_blur = declare("blur", STATUS, POINTER, VIEW, VIEW, POINTER, VIEW, POINTER)
_deblur = declare("deblur", STATUS, POINTER, VIEW, VIEW, POINTER, VIEW, POINTER)


class _ImageOptions(Settings, total=False):
    axes: str | None
    boundary: Literal["unknown", "circular"] | None
    noise: float | Sequence[float] | None


class BlurOptions(_ImageOptions, total=False):
    """The keywords of `blur`."""

    seed: int | None


class DeblurOptions(_ImageOptions, total=False):
    """The keywords of `deblur`."""

    spacing: Sequence[float] | None
    prior: Literal["auto", "qggmrf", "gaussian"] | None
    strength: float | None
    sigma_x: float | Sequence[float] | None
    p: float | None
    q: float | None
    T: float | None
    solver: Literal["fast", "mm"] | None
    gap: float | None
    outer: int | None
    inner: int | None


@dataclass(frozen=True)
class DeblurReport:
    """How a restoration went.

    Attributes:
        stop: Why the solver stopped.
        iterations: The most that any channel or frame took.
        seconds: The wall time.
        saturated: How many samples the result's type could not hold.
        energies: The cost at the start and after each iteration, over all channels and frames.
        settings: The options with every estimate filled in; pass them back as `**settings`.
    """

    stop: Stop
    iterations: int
    seconds: float
    saturated: int
    energies: tuple[float, ...]
    settings: DeblurOptions


@with_options(_BLUR)
def blur(image: ArrayLike, kernel: ArrayLike, **options: Unpack[BlurOptions]) -> NDArray[Any]:
    """The forward model: blurs an image and adds white Gaussian noise.

    Args:
        image: Any real array; `axes` says what its axes mean.
        kernel: The picture that one point of light makes, centred at index `size // 2`. It is
            normalised to sum to one. A first axis beyond the spatial ones counts channels.

    Returns:
        An array of the image's dtype. Unless the boundary is circular, it holds only the pixels
        whose light all comes from inside the image, and so is smaller.
    """
    pixels = real_array("image", image)
    source, psf, shape = view("image", pixels), view("kernel", kernel), Shape()
    with Context(options) as context:
        packed = _BLUR.pack(context.options)
        context.call(_blur_shape, source, psf, packed, shape)
        result = np.empty(shape[: pixels.ndim], source.array.dtype)
        context.call(_blur, source, psf, packed, View(result), None)
    return as_dtype(result, pixels.dtype)


@overload
def deblur(
    image: ArrayLike,
    kernel: ArrayLike,
    *,
    return_report: Literal[False] = False,
    **options: Unpack[DeblurOptions],
) -> NDArray[Any]: ...


@overload
def deblur(
    image: ArrayLike,
    kernel: ArrayLike,
    *,
    return_report: Literal[True],
    **options: Unpack[DeblurOptions],
) -> tuple[NDArray[Any], DeblurReport]: ...


@with_options(_DEBLUR)
def deblur(
    image: ArrayLike,
    kernel: ArrayLike,
    *,
    return_report: bool = False,
    **options: Unpack[DeblurOptions],
) -> NDArray[Any] | tuple[NDArray[Any], DeblurReport]:
    """The most probable sharp image, given a blurred one and its kernel.

    Args:
        image: Any real array; `axes` says what its axes mean.
        kernel: The picture that one point of light makes, centred at index `size // 2`. It is
            normalised to sum to one. A first axis beyond the spatial ones counts channels.
        return_report: Whether to return a `DeblurReport` too.

    Returns:
        An array with the image's shape, dtype and units; integers are rounded and saturated.
    """
    pixels = real_array("image", image)
    source, psf = view("image", pixels), view("kernel", kernel)
    result = np.empty(pixels.shape, source.array.dtype)
    with Context(options) as context:
        report = _DEBLUR_REPORT.pack({}) if return_report else None
        context.call(_deblur, source, psf, _DEBLUR.pack(context.options), View(result), report)
        sharp = as_dtype(result, pixels.dtype)
        return (sharp, DeblurReport(**report.read())) if report else sharp
