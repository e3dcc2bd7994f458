"""Maximum flow and minimum cut."""

import ctypes
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import VIEW, View, view
from ._context import Settings
from ._library import POINTER, STATUS, declare
from ._model import call
from ._tables import Table

_MOST_NODES = 2**30
_MOST_ARCS = 2**29
_REPORT = Table.named("maxflow_report")


class _Network(ctypes.Structure):
    _fields_ = (
        ("nodes", ctypes.c_int64),
        ("tails", View),
        ("heads", View),
        ("capacities", View),
        ("source", ctypes.c_int64),
        ("sink", ctypes.c_int64),
    )


_maxflow = declare("maxflow", STATUS, POINTER, ctypes.POINTER(_Network), VIEW, VIEW, POINTER)


@dataclass(frozen=True, eq=False)
class Flow:
    """A maximum flow and a minimum cut.

    Attributes:
        value: The value of both; an int if the capacities are integers.
        source_side: For each node, whether it is on the source's side of the cut that has the
            fewest there.
        flows: The flow on each arc; int64 if the capacities are integers.
        seconds: The wall time.
    """

    value: float
    source_side: NDArray[np.bool_] = field(repr=False)
    flows: NDArray[Any] = field(repr=False)
    seconds: float


def _node(name: str, value: object) -> int:
    if not isinstance(value, int | np.integer) or not 0 <= value < _MOST_NODES:
        raise ValueError(f"{name} is {value!r}, but must be a node, from 0 to {_MOST_NODES - 1}")
    return int(value)


def maxflow(
    tails: ArrayLike,
    heads: ArrayLike,
    capacities: ArrayLike,
    source: int,
    sink: int,
    **settings: Unpack[Settings],
) -> Flow:
    """The maximum flow from one node of a directed network to another.

    Args:
        tails: The node that each arc leaves. Nodes count from 0 to the highest one named.
        heads: The node that each arc enters.
        capacities: The most that each arc carries; `inf` is allowed.
    """
    arcs = view("tails", tails), view("heads", heads), view("capacities", capacities)
    if (count := max(ends.array.size for ends in arcs)) > _MOST_ARCS:  # before reading them all
        raise MemoryError(f"network has {count} arcs; the limit is {_MOST_ARCS}")
    terminals = _node("source", source), _node("sink", sink)
    # The library names any node that is out of range, or not a number.
    highest = (float(np.fmax.reduce(ends.array, None, initial=0)) for ends in arcs[:2])
    nodes = 1 + int(min(max(*terminals, *highest), _MOST_NODES - 1))
    whole = arcs[2].array.dtype.kind != "f"
    side = np.empty(nodes, np.uint8)
    flows = np.empty(arcs[0].array.shape, np.int64 if whole else np.float64)
    report = _REPORT.pack({})
    call(settings, _maxflow, _Network(nodes, *arcs, *terminals), View(side), View(flows), report)
    value, seconds = report.read().values()
    return Flow(int(value) if whole else value, side.view(np.bool_), flows, seconds)
