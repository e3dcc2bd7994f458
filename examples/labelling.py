"""Labels a noisy drawing with each solver, and shows the results: labelling.py PICTURE.png."""

import sys

import besag
import numpy as np
from matplotlib.figure import Figure

LABELS = 4


def drawing():
    y, x = np.indices((120, 160))
    labels = np.zeros(y.shape, int)
    labels[np.hypot(y - 55, x - 55) < 38] = 2
    labels[(abs(y - 75) < 28) & (abs(x - 110) < 35)] = 1
    labels[abs(y - 35) + abs(x - 100) < 26] = 3
    return labels


def main(path):
    truth = drawing()
    noisy = truth + np.random.default_rng(0).normal(0, 1, truth.shape)
    unary = (noisy[..., None] - np.arange(LABELS)) ** 2 / 2
    model = besag.Model.grid(unary, besag.potts(), weights=1.2)
    panels = {"cheapest labels": unary.argmin(-1)}
    for method in "icm", "expansion", "auto":
        panels[method] = besag.minimize(model, method=method).labels

    figure = Figure((8, 1.9), layout="constrained")
    for axes, (name, labels) in zip(figure.subplots(1, 4), panels.items(), strict=True):
        axes.imshow(labels, vmin=0, vmax=LABELS - 1, interpolation="nearest")
        axes.set_title(f"{name}: {model.energy(labels):,.0f}", fontsize=10)
        axes.set_axis_off()
    figure.savefig(path)


if __name__ == "__main__":
    main(sys.argv[1])
