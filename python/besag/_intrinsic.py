"""Shading and reflectance."""

import ctypes
from collections.abc import Iterable
from typing import Literal, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import VIEW, View, view
from ._context import Context, Settings, with_options
from ._library import POINTER, STATUS, declare
from ._tables import Table
from ._trained import Trained

_INTRINSIC = Table.named("intrinsic_options")
_TRAIN = Table.named("train_shading_options")

_intrinsic = declare("intrinsic", STATUS, POINTER, VIEW, VIEW, POINTER, VIEW, VIEW, VIEW, POINTER)
_train = declare(
    "train_shading", STATUS, POINTER, VIEW, VIEW, ctypes.c_int64, POINTER, POINTER, POINTER
)

_Floats = NDArray[np.float32]


class _EncodingOptions(Settings, total=False):
    linear: bool | None


class IntrinsicOptions(_EncodingOptions, total=False):
    """The keywords of `intrinsic`."""

    model: Trained | None


class TrainShadingOptions(_EncodingOptions, total=False):
    """The keywords of `train_shading`."""

    steps: int | None
    seed: int | None


@overload
def intrinsic(
    image: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    return_labels: Literal[False] = False,
    **options: Unpack[IntrinsicOptions],
) -> tuple[_Floats, _Floats]: ...


@overload
def intrinsic(
    image: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    return_labels: Literal[True],
    **options: Unpack[IntrinsicOptions],
) -> tuple[_Floats, _Floats, _Floats]: ...


@with_options(_INTRINSIC)
def intrinsic(
    image: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    return_labels: bool = False,
    **options: Unpack[IntrinsicOptions],
) -> tuple[_Floats, ...]:
    """Splits a picture into shading and reflectance, whose product is the picture.

    Args:
        image: (H, W), or (H, W, samples): grey or RGB, then any alpha.
        mask: (H, W), true on the object. Elsewhere, and where alpha is 0, the results are 0.
        return_labels: Whether to return the labelling too, as (H, W, 2): the probability that the
            change to the pixel on the right, and to the one below, is paint.

    Returns:
        The shading, (H, W) in the image's units, and the reflectance, in the image's shape with a
        greatest value of 1. Both are float32.
    """
    source = view("image", image)
    shape = source.array.shape
    gate = None if mask is None else view("mask", mask)
    shading, reflectance = np.empty(shape[:2], np.float32), np.empty(shape, np.float32)
    labels = np.empty((*shape[:2], 2), np.float32) if return_labels else None
    with Context(options) as context:
        results = View(shading), View(reflectance), None if labels is None else View(labels)
        context.call(_intrinsic, source, gate, _INTRINSIC.pack(context.options), *results, None)
    return (shading, reflectance) if labels is None else (shading, reflectance, labels)


@with_options(_TRAIN)
def train_shading(
    images: Iterable[ArrayLike] = (),
    shadings: Iterable[ArrayLike] = (),
    **options: Unpack[TrainShadingOptions],
) -> Trained:
    """Learns to tell shading from paint. Pass the result to `intrinsic` as `model`.

    Args:
        images: Grey or colour pictures. With none, besag draws its own scenes.
        shadings: The true shading of each, encoded like it, in any units, and 0 off the object.
    """
    pictures = [view(f"images[{index}]", image) for index, image in enumerate(images)]
    truths = [view(f"shadings[{index}]", shading) for index, shading in enumerate(shadings)]
    if len(pictures) != len(truths):
        raise ValueError(f"shadings has {len(truths)} pictures, but images has {len(pictures)}")
    views, handle = View * len(pictures), POINTER()
    with Context(options) as context:
        arguments = views(*pictures), views(*truths), len(pictures), _TRAIN.pack(context.options)
        context.call(_train, *arguments, ctypes.byref(handle), None)
    return Trained(handle)
