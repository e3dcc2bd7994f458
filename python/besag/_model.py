"""Discrete models: grids, graphs and factors."""

import ctypes
import math
import operator
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import MAX_AXES, VIEW, Shape, real_array, view
from ._context import Context, Settings
from ._library import POINTER, STATUS, declare


class _Pairwise(ctypes.Structure):
    _fields_ = (("form", ctypes.c_int), ("table", VIEW), ("cap", ctypes.c_double))


class _Neighbours(ctypes.Structure):
    _fields_ = (("offset", ctypes.c_int64 * 3), ("weights", VIEW))


_FORMS = {"potts": 1, "linear": 2, "quadratic": 3}
_PAIRWISE, _NEIGHBOURS = ctypes.POINTER(_Pairwise), ctypes.POINTER(_Neighbours)
RESULT = ctypes.POINTER(POINTER)

_grid = declare("model_grid", STATUS, POINTER, VIEW, _PAIRWISE, _NEIGHBOURS, ctypes.c_int64, RESULT)
_graph = declare("model_graph", STATUS, POINTER, VIEW, VIEW, _PAIRWISE, VIEW, RESULT)
_new = declare("model_new", STATUS, POINTER, VIEW, RESULT)
_free = declare("model_free", None, POINTER)
_add_factor = declare("model_add_factor", STATUS, POINTER, POINTER, VIEW, VIEW)
_shape = declare("model_shape", ctypes.c_int, POINTER, Shape)
_energy = declare("model_energy", STATUS, POINTER, POINTER, VIEW, ctypes.POINTER(ctypes.c_double))


def call(settings: Mapping[str, Any], function: Any, *arguments: Any) -> None:
    """Calls a function that has no options of its own."""
    with Context(settings) as context:
        for name in context.options:
            raise TypeError(f"unexpected option {name!r}")
        context.call(function, *arguments)


class Handle:
    """An object of the library's, made by `new` and freed with the last reference to this."""

    def __init__(self, settings: Mapping[str, Any], free: Any, new: Any, *arguments: Any) -> None:
        self._as_parameter_ = POINTER()
        weakref.finalize(self, free, self._as_parameter_).atexit = False
        call(settings, new, *arguments, ctypes.byref(self._as_parameter_))


@dataclass(frozen=True)
class Form:
    """A named cost for a pair of labels, from `potts`, `linear` or `quadratic`."""

    name: str
    cap: float = math.inf


def potts() -> Form:
    """Costs 0 where two labels are equal, and 1 where they differ."""
    return Form("potts")


def linear(cap: float = math.inf) -> Form:
    """Costs min(|a - b|, cap) for the labels a and b."""
    return Form("linear", float(cap))


def quadratic(cap: float = math.inf) -> Form:
    """Costs min((a - b)**2, cap) for the labels a and b."""
    return Form("quadratic", float(cap))


def _pairwise(pairwise: ArrayLike | Form) -> _Pairwise:
    if isinstance(pairwise, Form):
        return _Pairwise(_FORMS[pairwise.name], None, pairwise.cap)
    return _Pairwise(0, ctypes.pointer(view("pairwise", pairwise)))


def _offset(key: Any, axes: int) -> tuple[int, ...]:
    try:
        offset = tuple(map(operator.index, key if isinstance(key, tuple) else (key,)))
    except TypeError:
        offset = ()
    if len(offset) != axes or any(abs(step) >= 2**63 for step in offset):
        raise ValueError(
            f"weights has the offset {key!r}, but needs an integer for each of {axes} axes"
        )
    return offset


def _neighbours(weights: float | Mapping[Any, ArrayLike], axes: int) -> list[_Neighbours]:
    if not isinstance(weights, Mapping):
        if real_array("weights", weights).ndim:
            raise ValueError("weights is an array, but must be a number or {offset: array}")
        weights = {tuple(int(i == axis) for i in range(axes)): weights for axis in range(axes)}
    return [
        _Neighbours(_offset(key, axes), ctypes.pointer(view("weights", weight)))
        for key, weight in weights.items()
    ]


class Model:
    """Gives each labelling of some variables an energy. Lower is better, and `inf` forbids.

    `Model.grid` and `Model.graph` build pairwise models from arrays, and `Model(cardinalities)`
    makes variables with these numbers of labels for `add_factor` to join. A model keeps its own
    copy of the costs.
    """

    def __init__(self, cardinalities: ArrayLike, **settings: Unpack[Settings]) -> None:
        self._handle = Handle(settings, _free, _new, view("cardinalities", cardinalities))

    @classmethod
    def _made_by(cls, settings: Settings, new: Any, *arguments: Any) -> Self:
        model = cls.__new__(cls)
        model._handle = Handle(settings, _free, new, *arguments)
        return model

    @classmethod
    def grid(
        cls,
        unary: ArrayLike,
        pairwise: ArrayLike | Form,
        weights: float | Mapping[Any, ArrayLike] = 1,
        **settings: Unpack[Settings],
    ) -> Self:
        """A grid of 1, 2 or 3 axes. A pair costs weight * pairwise[label at s, at s + offset].

        Args:
            unary: The cost of each label at each point, (*shape, L).
            pairwise: An (L, L) table, or a named form such as `potts()`.
            weights: One number for the axis neighbours, or {offset: number or array}. An array is
                smaller than the grid by |offset| on each axis, and its element [i, j] weighs the
                pair whose bounding box starts at (i, j). Weight 0 removes a pair; repeats add.
        """
        costs = view("unary", unary)
        axes = costs.array.ndim - 1
        pairs = _neighbours(weights, axes) if 1 <= axes <= 3 else []
        neighbours = (_Neighbours * len(pairs))(*pairs)
        return cls._made_by(settings, _grid, costs, _pairwise(pairwise), neighbours, len(pairs))

    @classmethod
    def graph(
        cls,
        unary: ArrayLike,
        edges: ArrayLike,
        pairwise: ArrayLike | Form,
        weights: ArrayLike = 1,
        **settings: Unpack[Settings],
    ) -> Self:
        """A graph. Edge (p, q) costs its weight * pairwise[label of p, label of q].

        Args:
            unary: The cost of each label at each node, (N, L).
            edges: The two nodes of each edge, (E, 2). Repeats add.
            pairwise: An (L, L) table, one for each edge as (E, L, L), or a named form.
            weights: One number, or one for each edge.
        """
        costs, ends, factors = view("unary", unary), view("edges", edges), view("weights", weights)
        return cls._made_by(settings, _graph, costs, ends, _pairwise(pairwise), factors)

    @property
    def _as_parameter_(self) -> Handle:
        return self._handle

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a labelling."""
        shape = Shape()
        return tuple(shape[: _shape(self, shape)])

    def add_factor(self, scope: ArrayLike, costs: ArrayLike, **settings: Unpack[Settings]) -> None:
        """Adds a clique of any size.

        Args:
            scope: Distinct variables; a grid's are counted row by row.
            costs: A table with an axis for each of them.
        """
        table = np.ravel(costs) if np.size(scope) > MAX_AXES else costs
        call(settings, _add_factor, self, view("scope", scope), view("costs", table))

    def energy(self, labels: ArrayLike, **settings: Unpack[Settings]) -> float:
        """The energy of a labelling in the model's shape."""
        energy = ctypes.c_double()
        call(settings, _energy, self, view("labels", labels), energy)
        return energy.value
