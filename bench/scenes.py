"""Pictures and kernels to measure on, from the data folder or from what packages ship."""

import numpy as np
from PIL import Image


def photograph(bench):
    """An 8-bit RGB picture, and words that say which."""
    if files := bench.files("colour"):
        return np.array(Image.open(files[0]).convert("RGB")), f"`{files[0].name}`"
    from skimage import data

    return data.stereo_motorcycle()[0], "scikit-image's motorcycle"


def kernel(bench):
    """A blur that sums to one, and words that say which."""
    if files := bench.files("kernels"):
        weights, name = np.loadtxt(files[0]), f"`{files[0].name}`"
    else:
        weights, name = shake(19), "a drawn 19x19 camera shake"
    return weights / weights.sum(), name


def shake(size, seed=0):
    """The track of a point whose velocity takes a random walk."""
    track = np.random.default_rng(seed).standard_normal((4000, 2))
    for _ in range(2):
        track = track.cumsum(0)
        track -= track.mean(0)
    return np.histogram2d(*(track / abs(track).max(0)).T, size, [(-1, 1)] * 2)[0]


def resized(picture, height, width):
    """The middle of the picture, mirrored as often as it takes to fill this size."""
    lack = [
        max(0, wanted - has) for wanted, has in zip((height, width), picture.shape[:2], strict=True)
    ]
    large = np.pad(picture, [(0, n) for n in lack] + [(0, 0)] * (picture.ndim - 2), "symmetric")
    top, left = (large.shape[0] - height) // 2, (large.shape[1] - width) // 2
    return large[top : top + height, left : left + width]


def grey(rgb):
    """From 0 to 1, in single precision."""
    return np.float32(rgb.mean(2) / 255)


def psnr(picture, truth, white=1):
    return -10 * np.log10(np.mean((np.float64(picture).clip(0, white) - truth) ** 2) / white**2)
