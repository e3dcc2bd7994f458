"""Pictures and kernels that the restoration tests draw or take from scikit-image."""

import numpy as np
from scipy import ndimage
from skimage import data


def photograph(size=160):
    return data.camera()[60 : 60 + size, 170 : 170 + size] / 255


def colour_photograph(size=128):
    return data.astronaut()[40 : 40 + size, 160 : 160 + size] / 255


def shake(size=13, seed=0):
    """A random walk, as a hand makes."""
    path = np.random.default_rng(seed).standard_normal((200, 2)).cumsum(0).cumsum(0)
    path = (path - path.min(0)) / np.ptp(path, axis=0) * (size - 3) + 1
    kernel = np.zeros((size, size))
    np.add.at(kernel, tuple(np.rint(path).astype(int).T), 1)
    kernel = ndimage.gaussian_filter(kernel, 0.4)
    return kernel / kernel.sum()


def blobs(shape, seed=0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape), 3)
    return 0.1 + 0.8 * (field > 0.5 * field.std())


def inside(image, kernel):
    """The part of a sharp image that lies under its blurred picture."""
    return image[
        tuple(
            slice((k - 1) // 2, n - k // 2) for n, k in zip(image.shape, kernel.shape, strict=False)
        )
    ]


def psnr(result, truth):
    return -10 * np.log10(np.mean((np.float64(result) - truth) ** 2) + 1e-30)
