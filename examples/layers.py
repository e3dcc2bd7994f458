"""Draws a scene of moving layers, and finds its depth and motion: layers.py FOLDER."""

import sys
from pathlib import Path

import besag
import numpy as np
from scipy import ndimage


def texture(shape, seed):
    """Detail at three scales, around a colour of its own."""
    rng = np.random.default_rng(seed)
    blurs = (0.8, 2.5, 7)
    detail = sum(
        b * ndimage.gaussian_filter(rng.normal(0, 45, (*shape, 3)), (b, b, 0)) for b in blurs
    )
    return detail + rng.uniform(70, 190, 3)


def draw(shape, layers, noise=1):
    """Two 8-bit frames, the first one's flow, and where the second lacks its pixels.

    Layers run from back to front. Each is a function of (y, x) in the first frame that is true
    inside it, and the coefficients of (1, x, y) in its dx and in its dy.
    """
    y, x = np.indices(shape, float)
    frames, flow = np.zeros((2, *shape, 3)), np.zeros((*shape, 2))
    hidden = np.zeros(shape, bool)
    for seed, (inside, *motion) in enumerate(layers):
        paint, motion = texture(shape, seed), np.array(motion, float)
        own = inside(y, x)
        hidden |= inside_after(inside, motion, y + flow[..., 1], x + flow[..., 0])[0]
        frames[0][own], flow[own] = paint[own], (np.dstack([1 + 0 * x, x, y]) @ motion.T)[own]
        hidden &= ~own
        moved, source = inside_after(inside, motion, y, x)
        for c in range(3):
            frames[1][moved, c] = ndimage.map_coordinates(paint[..., c], source, mode="mirror")[
                moved
            ]
    ends = np.dstack([x, y]) + flow
    hidden |= ((ends < -0.5) | (ends > np.array(shape[::-1]) - 0.5)).any(-1)
    frames += np.random.default_rng(0).normal(0, noise, frames.shape)
    return *np.uint8(frames.round().clip(0, 255)), flow, hidden


def inside_after(inside, motion, y, x):
    """Whether points of the second frame are in a layer, and where they were in the first."""
    places = (np.dstack([x, y]) - motion[:, 0]) @ np.linalg.inv(np.eye(2) + motion[:, 1:]).T
    source = places[..., 1], places[..., 0]
    return inside(*source), source


def everywhere(y, _x):
    return np.ones(y.shape, bool)


def disc(row, column, radius):
    return lambda y, x: np.hypot(y - row, x - column) < radius


def box(top, left, height, width):
    return lambda y, x: (y >= top) & (y < top + height) & (x >= left) & (x < left + width)


def stereo_scene(offset=0, drop=0):
    """A slanted wall, a slanted board and a disc: the pair, the disparity, and what is hidden.

    `offset` adds to every disparity, and the right picture is `drop` pixels too low.
    """
    planes = [
        (everywhere, 4, 0.02, 0.02),
        (box(60, 40, 70, 80), 14, 0.06, 0),
        (disc(60, 170, 35), 25, 0, 0),
    ]
    layers = [(inside, (-d - offset, -dx, -dy), (drop, 0, 0)) for inside, d, dx, dy in planes]
    left, right, flow, hidden = draw((160, 240), layers)
    return left, right, -flow[..., 0], hidden


def motion_scene():
    """The ground expands, a board turns, and a disc moves by more than its width."""
    layers = [
        (everywhere, (-3, 0.025, 0), (-2, 0, 0.025)),
        (box(75, 25, 60, 80), (16, 0, -0.08), (-8, 0.08, 0)),
        (disc(40, 195, 22), (-48, 0, 0), (30, 0, 0)),
    ]
    return draw((160, 240), layers)


def show(path, panels):
    from matplotlib.figure import Figure

    figure = Figure((2.4 * len(panels), 1.9), layout="constrained")
    for axes, (name, (values, style)) in zip(
        figure.subplots(1, len(panels)), panels.items(), strict=True
    ):
        axes.imshow(values, **style)
        axes.set_title(name, fontsize=10)
        axes.set_axis_off()
    figure.savefig(path, pil_kwargs={"quality": 88})


def main(folder):
    left, right, _, _ = stereo_scene()
    disparity, report = besag.stereo(left, right, return_report=True)
    show(
        folder / "stereo.jpg",
        {
            "left": (left, {}),
            "disparity": (disparity, {"cmap": "cubehelix"}),
            "confidence": (report.confidence, {"cmap": "gray", "vmax": 1}),
            "occluded": (report.occluded, {"cmap": "gray_r"}),
        },
    )
    first, second, _, _ = motion_scene()
    flow, style = besag.flow(first, second), {"cmap": "RdBu_r", "vmin": -30, "vmax": 30}
    panels = {"dx": (flow[..., 0], style), "dy": (flow[..., 1], style)}
    show(folder / "flow.jpg", {"first": (first, {}), "second": (second, {}), **panels})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
