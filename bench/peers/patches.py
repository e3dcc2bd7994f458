"""What people enlarge pictures and split off shading with."""

import numpy as np
from PIL import Image


def resized(picture, shape, resampling=Image.Resampling.BICUBIC):
    return np.asarray(Image.fromarray(picture).resize(shape[1::-1], resampling))


def back_projection(small, shape, rounds=10):
    """Irani and Peleg's iteration: the best that is to be had with no prior."""
    import cv2

    def project(plane):
        large = cv2.resize(plane, shape[1::-1], interpolation=cv2.INTER_CUBIC)
        for _ in range(rounds):
            misfit = plane - resized(large, plane.shape)
            large += cv2.resize(misfit, shape[1::-1], interpolation=cv2.INTER_CUBIC)
        return large

    planes = [project(np.float32(small[..., c])) for c in range(3)]
    return np.uint8(np.dstack(planes).clip(0, 255) + 0.5)


def colour_retinex(image, mask, brightness_step=1.0, colour_step=0.075):
    """Thresholds on brightness and colour (Grosse et al. 2009), then a sparse direct solve."""
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    number = np.full(mask.shape, -1)
    number[mask] = range(mask.sum())
    ends = np.hstack(
        [
            [a.ravel(), b.ravel()]
            for a, b in ((number[:-1], number[1:]), (number.T[:-1], number.T[1:]))
        ]
    )
    first, second = ends[:, (ends >= 0).all(0)]
    pixels = sparse.identity(mask.sum(), format="csr")
    difference = pixels[second] - pixels[first]

    colours = np.maximum(image[mask], 0.012)
    steps, colour_steps = difference @ np.log(colours.mean(1)), difference @ np.log(colours)
    is_paint = (abs(steps) > brightness_step) | (colour_steps.std(1) * 3**0.5 > colour_step)
    laplacian = difference.T @ difference + 1e-8 * pixels
    reflectance = np.ones(mask.shape)
    reflectance[mask] = np.exp(
        spsolve(laplacian, difference.T @ (steps * is_paint), permc_spec="MMD_AT_PLUS_A")
    )
    return image.mean(2) / reflectance, reflectance
