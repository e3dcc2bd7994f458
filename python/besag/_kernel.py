"""Blur kernels by name."""

import ctypes
from collections.abc import Sequence
from typing import Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from ._arrays import VIEW, Shape, View
from ._context import Context, Settings, with_options
from ._library import POINTER, STATUS, declare
from ._tables import Table

_OPTIONS = Table.named("kernel_options")

_shape = declare("kernel_shape", STATUS, POINTER, ctypes.c_char_p, POINTER, POINTER, Shape)
_draw = declare("kernel", STATUS, POINTER, ctypes.c_char_p, POINTER, VIEW)


class KernelOptions(Settings, total=False):
    """The keywords of `kernel`."""

    sigma: float | Sequence[float] | None
    radius: float | None
    length: float | None
    angle: float | None
    na: float | None
    wavelength: float | None
    index: float | None
    spacing: float | Sequence[float] | None
    shape: int | Sequence[int] | None


@with_options(_OPTIONS)
def kernel(
    name: Literal["gaussian", "disc", "motion", "widefield"], **options: Unpack[KernelOptions]
) -> NDArray[np.float64]:
    """A blur kernel from a few numbers, for those who have none measured.

    Args:
        name: "gaussian" needs `sigma`, "disc" (defocus) `radius`, "motion" `length`, and
            "widefield" (a fluorescence microscope) `na`, `wavelength` and `spacing`.

    Returns:
        A centred kernel that sums to one. It is 3-D if `sigma`, `spacing` or `shape` has three
        values, and otherwise 2-D.
    """
    word, rank, shape = str(name).encode(), ctypes.c_int(), Shape()
    with Context(options) as context:
        packed = _OPTIONS.pack(context.options)
        context.call(_shape, word, packed, ctypes.byref(rank), shape)
        result = np.empty(shape[: rank.value])
        context.call(_draw, word, packed, View(result))
    return result
