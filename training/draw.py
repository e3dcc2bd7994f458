"""Draws the pictures that the shipped prior is trained on beside photographs: draw.py FOLDER.

They are dead leaves: opaque, shaded shapes whose sizes follow a power law. That gives the sharp
edges and thin lines of which a dozen photographs have too few."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

SIDE, OVERSAMPLING = 384, 3


def dead_leaves(rng, smallest):
    side = SIDE * OVERSAMPLING
    picture = np.full((side, side, 3), 0.5)
    for _ in range(int(150_000 / smallest**2)):
        radius = min(OVERSAMPLING * smallest / np.sqrt(rng.random()), side / 5)
        centre = rng.random(2) * side
        box = tuple(slice(max(int(c - radius), 0), min(int(c + radius) + 1, side)) for c in centre)
        y, x = (axis - c for axis, c in zip(np.ogrid[box], centre, strict=True))
        angle, thinness = rng.random() * np.pi, rng.choice([1, 1, 2, 8])
        along = (x * np.cos(angle) + y * np.sin(angle)) / radius
        across = thinness * (y * np.cos(angle) - x * np.sin(angle)) / radius
        is_round = rng.random() < 0.5
        inside = (
            np.hypot(along, across) < 1 if is_round else np.maximum(abs(along), abs(across)) < 0.7
        )
        colour = rng.beta(3, 3) + 0.06 * rng.standard_normal(3)
        picture[box][inside] = colour + rng.normal(0, 0.06) * along[inside][:, None]
    small = picture.reshape(SIDE, OVERSAMPLING, SIDE, OVERSAMPLING, 3).mean((1, 3))
    return np.uint8(np.rint(255 * small.clip(0, 1)))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for seed, smallest in enumerate([4, 10]):
        Image.fromarray(dead_leaves(np.random.default_rng(seed), smallest)).save(
            folder / f"leaves{seed}.png"
        )
