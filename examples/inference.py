"""Learns how labels meet, and infers them through noise: inference.py PICTURE.png."""

import sys

import besag
import numpy as np
from labelling import LABELS, drawing
from matplotlib.figure import Figure


def main(path):
    truth = drawing()
    table = besag.fit_grid([truth.T])
    noisy = truth + np.random.default_rng(0).normal(0, 1, truth.shape)
    model = besag.Model.grid((noisy[..., None] - np.arange(LABELS)) ** 2 / 2, table)
    result = besag.marginals(model, method="bp")
    panels = {
        "observed": noisy,
        "a sample": besag.sample(model, 1)[0],
        "posterior mean": result.means,
        "chance of another label": 1 - result.probabilities.max(-1),
    }

    figure = Figure((8, 1.9), layout="constrained")
    for axes, (name, values) in zip(figure.subplots(1, 4), panels.items(), strict=True):
        colours = {"cmap": "gray_r", "vmax": 0.5} if "chance" in name else {"vmax": LABELS - 1}
        axes.imshow(values, vmin=0, interpolation="nearest", **colours)
        axes.set_title(name, fontsize=10)
        axes.set_axis_off()
    figure.savefig(path)


if __name__ == "__main__":
    main(sys.argv[1])
