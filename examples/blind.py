"""Shakes a photograph, and deblurs it without being told how: blind.py PICTURE.png."""

import sys

import besag
import numpy as np
from matplotlib.figure import Figure
from skimage import data


def shake(side):
    turn = np.linspace(0, 1, 2000)
    path = np.array([np.sin(5 * turn) * (1 - turn / 2), 2 * turn - 1 + 0.4 * np.sin(9 * turn)])
    return np.histogram2d(*path, side, [(-1.25, 1.25)] * 2)[0]


def main(path):
    kernel = shake(23)
    blurred = besag.blur(data.astronaut()[:278, 90:368], kernel, noise=1)
    sharp, report = besag.deblur(blurred, return_report=True)
    estimate = np.pad(report.kernel, max(0, len(kernel) - len(report.kernel)) // 2)
    panels = {"shaken": blurred, "restored": sharp, "true kernel": kernel, "estimate": estimate}

    figure = Figure((8, 2.9), layout="constrained")
    grid = figure.subplots(1, 4, width_ratios=(2, 2, 1, 1))
    for axes, (name, picture) in zip(grid, panels.items(), strict=True):
        axes.imshow(picture, cmap="gray", interpolation="nearest")
        axes.set_title(name, fontsize=10)
        axes.set_axis_off()
    figure.savefig(path)


if __name__ == "__main__":
    main(sys.argv[1])
