"""The aperture problem, solved by belief propagation: aperture.py PICTURE.png.

A plain square moves over a still, faintly textured ground. A small window on one of its edges shows
only the motion across that edge, and a window inside it shows nothing. Messages carry the corners'
motion along the edges and then inwards.
"""

import sys

import besag
import numpy as np
from scipy import ndimage

SIZE, CORNER, SIDE = 44, 7, 28
MOTION = (2, 1)
MOVES = np.array([(dx, dy) for dy in range(-2, 3) for dx in range(-2, 3)])
ITERATIONS = (12, 25, 40, 80)
DAMPING = 0.9  # so that the messages spread slowly enough to watch


def frames():
    ground = np.random.default_rng(0).uniform(0, 0.5, (SIZE, SIZE))
    first, second = ground.copy(), ground.copy()
    first[square()] = second[np.roll(square(), MOTION, (1, 0))] = 1
    return first, second


def square():
    inside = np.zeros((SIZE, SIZE), bool)
    inside[CORNER : CORNER + SIDE, CORNER : CORNER + SIDE] = True
    return inside


def outline(frame):
    """The bright side of each level edge, and of each upright one."""
    return np.dstack([frame - ndimage.minimum_filter1d(frame, 3, axis) > 0.5 for axis in (0, 1)])


def evidence():
    """The cost of each move at each pixel. The square's pixels expect to keep its outline."""
    first, second = frames()
    costs = []
    for move in MOVES:
        moved = np.roll(second, -move, (1, 0))
        changed = square() & (outline(first) != outline(moved)).any(-1)
        costs.append(np.minimum(60 * abs(first - moved), 6) + 6 * changed)
    return np.stack(costs, -1)


def model():
    """Neighbours prefer to move together, unless a strong edge lies between them."""
    nodes = np.arange(SIZE**2).reshape(SIZE, SIZE)
    shades, unary = frames()[0].ravel(), evidence().reshape(SIZE**2, -1)
    edges = np.c_[np.append(nodes[:-1], nodes[:, :-1]), np.append(nodes[1:], nodes[:, 1:])]
    weights = np.where(np.ptp(shades[edges], axis=1) < 0.5, 4, 0.1)
    return besag.Model.graph(unary, edges, besag.potts(), weights)


def beliefs(iterations):
    """The probability of each move at each pixel. With no iterations, by its own evidence."""
    if iterations == 0:
        odds = np.exp(-evidence())
        return odds / odds.sum(-1, keepdims=True)
    found = besag.marginals(model(), method="bp", iterations=iterations, damping=DAMPING)
    return found.probabilities.reshape(SIZE, SIZE, -1)


def main(path):
    from matplotlib.figure import Figure

    figure = Figure((10, 2.3), layout="constrained")
    y, x = np.mgrid[1:SIZE:3, 1:SIZE:3]
    for axes, count in zip(figure.subplots(1, 5), (0, *ITERATIONS), strict=True):
        belief = beliefs(count)
        dx, dy = np.moveaxis((belief @ MOVES)[y, x], -1, 0)
        axes.imshow(belief.max(-1), "gray", vmin=-0.2, vmax=1)
        axes.contour(square(), [0.5], colors="tab:blue", linewidths=0.8)
        axes.quiver(
            x, y, dx, dy, angles="xy", scale_units="xy", scale=1, color="tab:red", width=0.01
        )
        axes.set_title(f"{count} iterations" if count else "local evidence", fontsize=10)
        axes.set(xticks=[], yticks=[])
    figure.savefig(path)


if __name__ == "__main__":
    main(sys.argv[1])
