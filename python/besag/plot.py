"""Plots of results. They need matplotlib."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ._minimize import Minimum

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def energy(
    results: Minimum | Iterable[Minimum] | Mapping[str, Minimum], axes: "Axes | None" = None
) -> "Axes":
    """Draws each solver's energy against time, and its lower bound dashed.

    Args:
        results: One result of `minimize`, several, or a mapping from the names to show.
        axes: Where to draw; by default, a new figure.
    """
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.subplots(layout="constrained")[1]
    if isinstance(results, Minimum):
        results = [results]
    named = list(
        results.items() if isinstance(results, Mapping) else ((r.method, r) for r in results)
    )
    for name, result in named:
        last = (result.seconds, result.energy, result.lower_bound)
        seconds, energies, bounds = np.array([*result.history, last]).T
        (line,) = axes.step(seconds, energies, where="post", marker="o", markevery=[-1], label=name)
        axes.step(
            seconds, bounds, where="post", linestyle="--", linewidth=1, color=line.get_color()
        )
    # Early energies and weak bounds lie far off, and would flatten what matters.
    ends = [result.energy for _, result in named if np.isfinite(result.energy)]
    if ends:
        bound = max(result.lower_bound for _, result in named)
        lowest = bound if np.isfinite(bound) else min(ends)
        span = max(max(ends) - lowest, 0.02 * abs(min(ends))) or 1
        axes.set_ylim(lowest - 0.3 * span, max(ends) + span)
    axes.set(xscale="log", xlabel="seconds", ylabel="energy, and lower bound (dashed)")
    axes.legend()
    return axes
