"""Energy minimisation."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _uai
from ._arrays import VIEW, View, real_array, view
from ._context import Context, Settings, Stop, with_options
from ._files import FilePath
from ._library import POINTER, STATUS, declare
from ._model import RESULT, Handle, Model, call, checked
from ._tables import Table

Method = Literal[
    "auto", "cut", "expansion", "swap", "trws", "bp", "icm", "anneal", "exact", "branch"
]

_OPTIONS = Table.named("minimize_options")
_REPORT = Table.named("minimize_report")

_minimize = declare("minimize", STATUS, POINTER, POINTER, VIEW, POINTER, VIEW, POINTER)
_solver_new = declare("solver_new", STATUS, POINTER, POINTER, RESULT)
_solver_free = declare("solver_free", None, POINTER)
_set_unary = declare("solver_set_unary", STATUS, POINTER, POINTER, VIEW, VIEW)
_solve = declare("solver_minimize", STATUS, POINTER, POINTER, VIEW, POINTER, VIEW, POINTER)


class MinimizeOptions(Settings, total=False):
    """The keywords of `minimize`."""

    method: Method | None
    gap: float | None
    seconds: float | None
    iterations: int | None
    seed: int | None


class Milestone(NamedTuple):
    """The best energy and bound at one time."""

    seconds: float
    energy: float
    lower_bound: float


@dataclass(frozen=True, eq=False)
class Minimum:
    """The best labelling that was found, and how good it is.

    Attributes:
        labels: An int32 array in the model's shape.
        energy: Their energy under the model's own costs.
        lower_bound: No labelling has a lower energy than this.
        stop: Why the solver stopped; "optimal" and "infeasible" are proved.
        method: The solver that did most of the work.
        iterations: Sweeps over the nodes or cycles over the labels.
        seconds: The wall time.
        history: A milestone for each time that the energy or the bound improved.
    """

    labels: NDArray[np.int32] = field(repr=False)
    energy: float
    lower_bound: float
    stop: Stop
    method: Method
    iterations: int
    seconds: float
    history: tuple[Milestone, ...] = field(repr=False)

    def write(self, path: FilePath) -> None:
        """Writes the labels as a UAI result."""
        _uai.write_labels(path, self.labels)


def _run(
    function: Any,
    target: object,
    shape: tuple[int, ...],
    start: ArrayLike | None,
    options: MinimizeOptions,
) -> Minimum:
    labels = np.empty(shape, np.int32)
    first = None if start is None else view("start", start)
    with Context(options) as context:
        report = _REPORT.pack({})
        context.call(function, target, first, _OPTIONS.pack(context.options), View(labels), report)
        fields = report.read()
    lists = [fields.pop(name) for name in ("times", "energies", "lower_bounds")]
    return Minimum(labels, history=tuple(map(Milestone, *lists)), **fields)


@with_options(_OPTIONS)
def minimize(
    model: Model, *, start: ArrayLike | None = None, **options: Unpack[MinimizeOptions]
) -> Minimum:
    """The labelling of least energy, with a bound on how far from the least it can be.

    Args:
        model: Any model. Cuts and moves take only factors of one or two variables.
        start: A labelling that the result will be no worse than.
    """
    return _run(_minimize, checked(model), model.shape, start, options)


class Solver:
    """Solves a model again and again as its unary costs change, reusing flows and messages.

    It works on its own copy of the model.
    """

    def __init__(self, model: Model, **settings: Unpack[Settings]) -> None:
        self._handle = Handle(_solver_free)
        call(settings, _solver_new, checked(model), self._handle.place)
        self._shape = model.shape
        self._busy = threading.Lock()

    def _variables(self, where: Any) -> NDArray[np.intp]:
        """The numbers of the variables that an index picks, in the shape that NumPy gives them."""
        if isinstance(where, np.ndarray) and where.dtype == bool and where.shape == self._shape:
            return np.flatnonzero(where)
        try:
            axes = np.indices(self._shape, sparse=True)
            places = tuple(np.broadcast_to(axis, self._shape)[where] for axis in axes)
        except IndexError as error:
            raise ValueError(f"where does not index the model's shape: {error}") from None
        return np.asarray(np.ravel_multi_index(places, self._shape))

    def set_unary(self, where: Any, costs: ArrayLike, **settings: Unpack[Settings]) -> None:
        """Replaces unary costs, as `unary[where] = costs` would.

        Args:
            where: Any NumPy index into the model's shape, such as a mask or slices.
            costs: The L costs for all of those variables, or L for each of them.
        """
        variables, rows = self._variables(where), real_array("costs", costs)
        if rows.ndim > 1:
            shape = (*variables.shape, rows.shape[-1])
            try:
                rows = np.broadcast_to(rows, shape).reshape(variables.size, shape[-1])
            except ValueError:
                raise ValueError(f"costs has shape {rows.shape}, but must fit {shape}") from None
        with self._alone():
            call(settings, _set_unary, self._handle, view("where", variables), view("costs", rows))

    @with_options(_OPTIONS)
    def minimize(
        self, *, start: ArrayLike | None = None, **options: Unpack[MinimizeOptions]
    ) -> Minimum:
        """As `besag.minimize`. Without a `start` it begins from its last labelling."""
        with self._alone():
            return _run(_solve, self._handle, self._shape, start, options)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        if not self._busy.acquire(blocking=False):
            raise RuntimeError("the solver is already in use, by another thread or a callback")
        try:
            yield
        finally:
            self._busy.release()
