"""Pictures and plots, each as a URL that holds its own data."""

import base64
import io

import matplotlib
import numpy as np
from besag import textbook
from matplotlib.figure import Figure
from PIL import Image

from .experiments import GAUSSIAN, QGGMRF

DIFFERENCES = np.linspace(-0.3, 0.3, 1201)
TOUCHING = (0.02, 0.15)
BLUE, ORANGE, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#b05a9b"
COLOURS = {"R1": BLUE, "R2": ORANGE, "R9": GREEN, "R10": PURPLE}


def _url(kind, save):
    save(stream := io.BytesIO())
    return f"data:image/{kind};base64,{base64.b64encode(stream.getvalue()).decode()}"


def picture(pixels):
    """0 is black and 1 white."""
    image = Image.fromarray(np.uint8(np.rint(255 * pixels.clip(0, 1))))
    return _url("png", lambda stream: image.save(stream, "png"))


def _axes(across, up, width=5.4):
    axes = Figure((width, 3.7), layout="constrained").add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def _plot(axes, columns=3):
    axes.figure.legend(loc="outside upper center", ncols=columns, frameon=False)
    with matplotlib.rc_context({"svg.hashsalt": "besag"}):  # the same plot gives the same bytes
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        return _url("svg+xml", lambda to: axes.figure.savefig(to, format="svg", metadata=metadata))


def influences():
    axes = _axes(r"Difference $\Delta$", r"Influence $\rho'(\Delta)$")
    for label, model, colour in ("Gaussian", GAUSSIAN, BLUE), ("QGGMRF", QGGMRF, ORANGE):
        axes.plot(DIFFERENCES, textbook.influence(DIFFERENCES, **model), color=colour, label=label)
    return _plot(axes)


def bounds(at):
    """The symmetric and the maximum-curvature surrogate, each raised to touch rho at `at`."""
    height, slope = textbook.potential(at, **QGGMRF), textbook.influence(at, **QGGMRF)
    most_curvature = textbook.influence(1e-30, **QGGMRF) / 1e-30
    symmetric = height + slope / (2 * at) * (DIFFERENCES**2 - at**2)
    step = DIFFERENCES - at
    return symmetric, height + slope * step + most_curvature / 2 * step**2


def least_clearance():
    """How far any plotted surrogate stays above the potential."""
    curves = np.array([bounds(at) for at in TOUCHING])
    return (curves - textbook.potential(DIFFERENCES, **QGGMRF)).min()


def surrogates():
    axes = _axes(r"Difference $\Delta$", r"Potential $\rho(\Delta)$")
    rho = textbook.potential(DIFFERENCES, **QGGMRF)
    for at, colour in zip(TOUCHING, (GREEN, PURPLE), strict=True):
        symmetric, loose = bounds(at)
        axes.plot(DIFFERENCES, symmetric, color=colour, label=f"Symmetric, {at}")
        axes.plot(DIFFERENCES, loose, "--", color=colour, label=f"Max. curvature, {at}")
        axes.plot([-at, at], textbook.potential([-at, at], **QGGMRF), "o", color=colour, zorder=3)
    axes.plot(DIFFERENCES, rho, color="black", label="QGGMRF")
    axes.set_ylim(-0.03 * rho.max(), 1.3 * rho.max())
    return _plot(axes)


def edge_profile(study):
    axes = _axes("Column", "Value", width=11)
    row, columns = study.edge[0], np.arange(study.truth.shape[1])[study.crop[1]]
    axes.plot(columns, study.truth[row, columns], color="black", label="Truth", zorder=3)
    for name, label in ("R1", "R1, Gaussian"), ("R2", "R2, QGGMRF"):
        values = study.runs[name].image[row, columns]
        axes.plot(columns, values, color=COLOURS[name], linewidth=1.1, label=label)
    return _plot(axes)


def convergence(study, names):
    axes = _axes("Gradient evaluations", r"$f(x) - f_\mathrm{min}$")
    axes.set_yscale("log", nonpositive="mask")
    for name in names:
        run, (textbook_run, _, fast) = study.runs[name], name.partition(",")
        excess = run.costs - study.lowest_costs[run.options["prior"]]
        style = ("--" if fast else "-") + ("o" if len(excess) < 50 else "")
        axes.plot(run.evaluations, excess, style, color=COLOURS[textbook_run], ms=3, label=name)
    return _plot(axes, len(names))
