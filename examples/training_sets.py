"""The training set is the prior: one picture, enlarged four times by patches from three worlds.

python examples/training_sets.py picture.png
"""

import sys

import besag
import matplotlib.pyplot as plt
import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import data

FACTOR, SIDE = 4, 256


def noise(rng):
    return rng.random((SIDE, SIDE))


def rectangles(rng):
    canvas = np.zeros((SIDE, SIDE))
    for _ in range(900):
        top, left = rng.integers(0, SIDE, 2)
        canvas[max(0, top - rng.integers(12, 48)) : top, left : left + rng.integers(3, 14)] = (
            rng.random()
        )
    return canvas


def main(path, crops=160):
    rng = np.random.default_rng(0)
    truth = data.astronaut()[30:210, 140:320]
    small = np.asarray(Image.fromarray(truth).resize((180 // FACTOR,) * 2, Image.BICUBIC))
    spline = ndimage.zoom(small / 255, (FACTOR, FACTOR, 1), mode="reflect", grid_mode=True)

    panels = [("The original", truth, "Cubic spline", spline.clip(0, 1))]
    for draw in (noise, rectangles):
        world = [draw(rng) for _ in range(8)]
        patches = besag.train_patches(world, crops=crops)
        large = besag.upscale(small, FACTOR, patches=patches, detail="sharp")
        panels.append((f"A world of {draw.__name__}", world[0][:90, :90], "Trained on it", large))
    large = besag.upscale(small, FACTOR, detail="sharp")
    panels.append(
        ("A world of photographs", data.coffee()[:300, 150:450], "The shipped patches", large)
    )

    figure, axes = plt.subplots(2, len(panels), figsize=(10, 5.4), layout="constrained")
    for column, panel in zip(axes.T, panels, strict=True):
        for axis, title, picture in zip(column, panel[::2], panel[1::2], strict=True):
            axis.imshow(picture, cmap="gray", interpolation="nearest")
            axis.set_title(title, fontsize=9)
            axis.set_axis_off()
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "training_sets.png")
