"""Shows the kernels that have names: kernels.py PICTURE.png."""

import sys

import besag
from matplotlib.figure import Figure


def main(path):
    stack = besag.kernel("widefield", na=1.4, wavelength=520, spacing=(0.05,) * 3, shape=(61,) * 3)
    panels = {
        "gaussian:3": besag.kernel("gaussian", sigma=3, shape=25),
        "disc:8": besag.kernel("disc", radius=8, shape=25),
        "motion:20,30": besag.kernel("motion", length=20, angle=30, shape=25),
        "widefield:1.4,520": stack[30] ** 0.4,
        "from the side": stack[:, 30] ** 0.4,
    }
    figure = Figure((8, 1.85), layout="constrained")
    for axes, (name, picture) in zip(figure.subplots(1, 5), panels.items(), strict=True):
        axes.imshow(picture, cmap="gray", interpolation="nearest")
        axes.set_title(name, fontsize=10)
        axes.set_axis_off()
    figure.savefig(path)


if __name__ == "__main__":
    main(sys.argv[1])
