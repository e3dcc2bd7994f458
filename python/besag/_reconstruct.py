"""Restoration with the user's own linear operator."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import View, real_array, view
from ._context import Context, with_options
from ._library import POINTER
from ._restoration import PriorOptions, Restoration
from ._restore import Reported

RECONSTRUCT = Restoration("reconstruct", inputs=4)

_Map = Callable[[NDArray[np.float64]], ArrayLike]
_Bounds = tuple[float | None, float | None]


class LinearOperator(Protocol):
    """What is needed of a SciPy LinearOperator."""

    def matvec(self, x: NDArray[np.float64], /) -> ArrayLike: ...

    def rmatvec(self, x: NDArray[np.float64], /) -> ArrayLike: ...


class ReconstructOptions(PriorOptions, total=False):
    """The keywords of `reconstruct`."""

    noise: float | None
    outer: int | None
    lowest: float | None
    highest: float | None


class _Measurement(ctypes.Structure):
    _fields_ = (("user", POINTER), ("picture", View), ("data", View))


class _Operator(ctypes.Structure):
    _fields_ = (("user", POINTER), ("forward", POINTER), ("adjoint", POINTER))


def _maps(operator: Any) -> tuple[_Map, _Map]:
    if hasattr(operator, "matvec") and hasattr(operator, "rmatvec"):
        return lambda x: operator.matvec(x.ravel()), lambda y: operator.rmatvec(y.ravel())
    if getattr(operator, "ndim", None) == 2:
        return lambda x: operator @ x.ravel(), lambda y: operator.T @ y.ravel()
    if isinstance(operator, Sequence) and len(operator) == 2 and all(map(callable, operator)):
        return operator[0], operator[1]
    raise ValueError("operator must be a LinearOperator, a matrix, or (forward, adjoint)")


def _apply(name: str, function: _Map, source: View, target: View) -> None:
    """The function gets a copy, as it may keep or change what it is given."""
    values = real_array(f"the result of operator's {name}", function(source.borrow().copy()))
    room = target.borrow()
    if values.size != room.size or (
        values.squeeze().ndim > 1 < room.ndim and values.squeeze().shape != room.squeeze().shape
    ):
        raise ValueError(f"operator's {name} gave {values.shape}, but must give {room.shape}")
    room[...] = values.reshape(room.shape)


@overload
def reconstruct(
    data: ArrayLike,
    operator: LinearOperator | tuple[_Map, _Map] | NDArray[Any],
    *,
    shape: int | Sequence[int],
    weights: ArrayLike | None = None,
    start: ArrayLike | None = None,
    bounds: _Bounds | None = None,
    return_report: Literal[False] = False,
    **options: Unpack[ReconstructOptions],
) -> NDArray[Any]: ...


@overload
def reconstruct(
    data: ArrayLike,
    operator: LinearOperator | tuple[_Map, _Map] | NDArray[Any],
    *,
    shape: int | Sequence[int],
    weights: ArrayLike | None = None,
    start: ArrayLike | None = None,
    bounds: _Bounds | None = None,
    return_report: Literal[True],
    **options: Unpack[ReconstructOptions],
) -> Reported: ...


@with_options(RECONSTRUCT.options)
def reconstruct(
    data: ArrayLike,
    operator: LinearOperator | tuple[_Map, _Map] | NDArray[Any],
    *,
    shape: int | Sequence[int],
    weights: ArrayLike | None = None,
    start: ArrayLike | None = None,
    bounds: _Bounds | None = None,
    return_report: bool = False,
    **options: Unpack[ReconstructOptions],
) -> NDArray[Any] | Reported:
    """The most probable picture, given any linear measurement of it.

    Args:
        data: The measurements, in any shape. NaN counts as missing.
        operator: A SciPy LinearOperator, a dense or sparse matrix, or a pair of functions:
            `forward` from a picture to data, and its `adjoint`.
        shape: The picture's, with one to three spatial axes.
        weights: Multiply each measurement's squared error; in the data's shape.
        start: A first guess at the picture.
        bounds: The `lowest` and `highest` value of a pixel; either may be None.
        return_report: Whether to return a `RestorationReport` too.

    Returns:
        A floating-point array of that shape.
    """
    values, (forward, adjoint) = view("data", data), _maps(operator)
    result = np.empty(shape, np.float32 if values.array.dtype == np.float32 else np.float64)
    if bounds is not None:
        options["lowest"], options["highest"] = bounds
    with Context(options) as context:
        measure = _Operator(
            None,
            context.callback(_Measurement, lambda m: _apply("forward", forward, m.picture, m.data)),
            context.callback(_Measurement, lambda m: _apply("adjoint", adjoint, m.data, m.picture)),
        )
        inputs = [
            values,
            measure,
            None if weights is None else view("weights", weights),
            None if start is None else view("start", start),
        ]
        report = RECONSTRUCT.run(context, inputs, result, return_report)
    return (result, report) if report else result
