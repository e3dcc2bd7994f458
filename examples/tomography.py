"""Tomography from few views, with `reconstruct`: tomography.py PICTURE.png."""

import sys

import besag
import numpy as np
from matplotlib.figure import Figure
from scipy import sparse

SIDE, VIEWS, NOISE = 128, 20, 0.2
BINS = 3 * SIDE // 2

# Centre y and x, the half axes, and the density added, in a square from -1 to 1.
ELLIPSES = [
    (0, 0, 0.9, 0.72, 0.9),
    (0, 0, 0.82, 0.65, -0.55),
    (-0.1, -0.27, 0.4, 0.15, -0.25),
    (-0.1, 0.27, 0.3, 0.13, -0.25),
    (0.45, 0, 0.16, 0.26, 0.25),
    (-0.6, 0.1, 0.06, 0.06, 0.5),
]


def phantom():
    y, x = (np.indices((4 * SIDE, 4 * SIDE)) + 0.5) / (2 * SIDE) - 1
    fine = sum(d * (np.hypot((y - v) / a, (x - u) / b) < 1) for v, u, a, b, d in ELLIPSES)
    return fine.reshape(SIDE, 4, SIDE, 4).mean((1, 3))


def projector():
    """Parallel rays: each pixel is shared between the two nearest bins of each view."""
    y, x = np.indices((SIDE, SIDE)).reshape(2, -1) - (SIDE - 1) / 2
    views, pixels = [], np.tile(np.arange(SIDE**2), 2)
    for angle in np.linspace(0, np.pi, VIEWS, endpoint=False):
        below, share = np.divmod(x * np.cos(angle) + y * np.sin(angle) + (BINS - 1) / 2, 1)
        bins = np.int32(np.r_[below, below + 1])
        views.append(sparse.csr_array((np.r_[1 - share, share], (bins, pixels)), (BINS, SIDE**2)))
    return sparse.vstack(views, "csr")


def filtered_back_projection(rays, sinogram):
    frequencies = np.fft.rfftfreq(4 * BINS)
    ramp = frequencies * np.sinc(frequencies)
    filtered = np.fft.irfft(np.fft.rfft(sinogram, 4 * BINS) * ramp)[:, :BINS]
    return (rays.T @ filtered.ravel()).reshape(SIDE, SIDE) * np.pi / VIEWS


def main(path):
    truth, rays = phantom(), projector()
    sinogram = (rays @ truth.ravel()).reshape(VIEWS, BINS)
    sinogram += np.random.default_rng(0).normal(0, NOISE, sinogram.shape)
    panels = {"truth": truth, "back-projection": filtered_back_projection(rays, sinogram)}
    for prior in "qggmrf", "learned":
        panels[prior] = besag.reconstruct(
            sinogram, rays, shape=truth.shape, noise=NOISE, bounds=(0, None), prior=prior
        )

    figure = Figure((8, 2.25), layout="constrained")
    for axes, (name, picture) in zip(figure.subplots(1, 4), panels.items(), strict=True):
        if picture is not truth:
            name += f": {-10 * np.log10(np.mean((picture - truth) ** 2)):.1f} dB"
            print(name)
        axes.imshow(picture, cmap="gray", vmin=0, vmax=1)
        axes.set_title(name, fontsize=10)
        axes.set_axis_off()
    figure.savefig(path)


if __name__ == "__main__":
    main(sys.argv[1])
