"""Drawn scenes with known masks: a four-legged creature on cluttered ground."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage


def texture(rng, shape, colour, grain, depth):
    field = ndimage.gaussian_filter(rng.standard_normal((*shape, 3)), (grain, grain, 1))
    return colour + depth * field / field.std()


def silhouette(rng, shape, centre, size, facing):
    """The body is twice `size` long. The neck, the legs and the tail bend at random."""
    sheet = Image.new("1", shape[::-1])
    pen = ImageDraw.Draw(sheet)

    def limb(start, width, *joints):
        points = [np.array(start)]
        for angle, length in joints:
            points.append(points[-1] + length * np.array([np.cos(angle), np.sin(angle)]))
        places = [(centre[1] + facing * size * x, centre[0] + size * y) for x, y in points]
        pen.line(places, 1, round(width * size))
        for place in places:
            pen.circle(place, width * size / 2, 1)

    limb((-0.6, 0), 0.8, (0, 1.2))
    limb((0.7, -0.1), 0.36, (rng.uniform(-1.2, -0.4), 0.8), (rng.uniform(0.1, 0.8), 0.45))
    limb((-0.9, -0.2), 0.12, (rng.uniform(2.2, 3.6), 0.55))
    for hip in -0.75, -0.5, 0.45, 0.7:
        limb((hip, 0.2), 0.17, *((np.pi / 2 + rng.uniform(-0.35, 0.35), 0.5) for _ in range(2)))
    return np.array(sheet)


def scene(seed, shape=(150, 200), size=0.2, facing=1, centre=(0.45, 0.47)):
    """An 8-bit picture and its mask. A rock as large as the body has the creature's colour."""
    rng = np.random.default_rng(seed)
    coat = rng.permutation([rng.uniform(150, 220), rng.uniform(60, 130), rng.uniform(20, 60)])
    coat[1] = min(coat[1], 70)
    y, x = np.indices(shape) / np.reshape(shape, (2, 1, 1))
    sky = y < 0.35 + 0.06 * np.sin(6 * x + rng.uniform(0, 6))
    picture = np.where(
        sky[..., None],
        texture(rng, shape, [170, 195, 225], 8, 10),
        texture(rng, shape, [95, 135, 75], 1.5, 16),
    )
    rock = np.hypot(y - 0.97, x - (0.05 if centre[1] > 0.4 else 0.95)) < 0.16
    mask = silhouette(rng, shape, np.multiply(centre, shape), size * shape[1], facing)
    picture[mask | rock] = texture(rng, shape, coat, 3, 14)[mask | rock]
    picture = ndimage.gaussian_filter(picture, (0.6, 0.6, 0)) + rng.normal(0, 4, picture.shape)
    return np.uint8(picture.clip(0, 255)), mask
