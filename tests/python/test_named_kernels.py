"""Kernels by name, against closed forms."""

import besag
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, ndimage, special

OIL = {"na": 1.4, "wavelength": 520}


def offsets(kernel):
    return np.ogrid[tuple(slice(-(n // 2), n - n // 2) for n in kernel.shape)]


def coverage(inside, kernel, parts=200):
    """The share of each pixel in which inside(y, x) holds."""
    y, x = ((np.arange(n * parts) + 0.5) / parts - n // 2 - 0.5 for n in kernel.shape)
    return inside(y[:, None], x).reshape(len(kernel), parts, -1, parts).mean((1, 3))


@pytest.mark.parametrize("sigma", [2, 0.3, (0, 1.5), (3, 1, 1.2)])
def test_gaussian_is_scipys(sigma):
    kernel = besag.kernel("gaussian", sigma=sigma)
    point = np.zeros(kernel.shape)
    point[tuple(n // 2 for n in kernel.shape)] = 1
    assert_allclose(kernel, ndimage.gaussian_filter(point, sigma, mode="constant"), atol=1e-14)


@pytest.mark.parametrize("radius", [0.6, 1.5, 3.3])
def test_disc_holds_each_pixels_area(radius):
    kernel = besag.kernel("disc", radius=radius)
    expected = coverage(lambda y, x: y**2 + x**2 < radius**2, kernel)
    assert_allclose(kernel * np.pi * radius**2, expected, atol=1e-3)
    assert kernel[0].any()


@pytest.mark.parametrize(("length", "angle"), [(7, 30), (4.5, 45), (6, -100), (0.5, 10)])
def test_motion_holds_each_pixels_area(length, angle):
    kernel = besag.kernel("motion", length=length, angle=angle)

    def inside(y, x):
        turned = (x - 1j * y) * np.exp(-1j * np.radians(angle))
        return (abs(turned.real) < length / 2) & (abs(turned.imag) < 0.5)

    assert_allclose(kernel * length, coverage(inside, kernel), atol=6e-3)


def test_motion_along_an_axis_is_a_box():
    assert_allclose(besag.kernel("motion", length=5), np.full((1, 5), 0.2))
    assert_allclose(besag.kernel("motion", length=4, angle=90).T * 8, [[1, 2, 2, 2, 1]])


@pytest.mark.parametrize("options", [{"sigma": 1e-300}, {"radius": 1e-300}, {"length": 1e-300}])
def test_no_blur_is_a_point(options):
    name = {"sigma": "gaussian", "radius": "disc", "length": "motion"}[next(iter(options))]
    assert besag.kernel(name, **options).tolist() == [[1]]


def test_a_small_aperture_gives_airys_pattern_and_a_sinc():
    na, wavelength, spacing = 0.05, 0.5, (25, 0.1, 0.1)
    kernel = besag.kernel("widefield", na=na, wavelength=500, spacing=spacing, shape=(41, 1, 301))
    z, _, x = (index.ravel() * step for index, step in zip(offsets(kernel), spacing, strict=True))
    v = 2 * np.pi * na / wavelength * x + 1e-9
    kernel /= kernel.max()
    assert_allclose(kernel[20, 0], (2 * special.j1(v) / v) ** 2, atol=3e-3)
    assert_allclose(kernel[:, 0, 150], np.sinc(na**2 * z / (2 * wavelength)) ** 2, atol=3e-3)


def test_a_large_aperture_gives_richards_and_wolfs_integrals():
    kernel = besag.kernel("widefield", **OIL, spacing=(0.4, 0.005, 0.005), shape=(9, 1, 401))
    k, t = 2 * np.pi * 1.515 / 0.52, np.linspace(0, np.arcsin(1.4 / 1.515), 2001)

    def intensity(z, r):
        common = np.sqrt(np.cos(t)) * np.sin(t) * np.exp(1j * k * z * np.cos(t))
        factors = 1 + np.cos(t), np.sqrt(2) * np.sin(t), 1 - np.cos(t)
        fields = (common * g * special.jv(m, k * r * np.sin(t)) for m, g in enumerate(factors))
        return sum(abs(integrate.simpson(field, x=t)) ** 2 for field in fields)

    for z, x in (0, 20), (0, 50), (1, 0), (1, 70), (4, 200):
        expected = intensity(0.4 * z, 0.005 * x) / intensity(0, 0)
        assert kernel[4 - z, 0, 200 + x] / kernel.max() == pytest.approx(expected, rel=0.02)


def test_each_plane_holds_the_same_light_even_with_large_pixels():
    kernel = besag.kernel(
        "widefield", na=0.5, wavelength=520, spacing=(1, 0.9, 0.9), shape=(7, 0, 0)
    )
    assert_allclose(kernel.sum((1, 2)), 1 / 7, rtol=3e-3)


def test_an_even_shape_is_centred_as_deblur_expects():
    for name, options in ("gaussian", {"sigma": 1}), ("widefield", {**OIL, "spacing": 0.1}):
        even, odd = (besag.kernel(name, shape=n, **options) for n in (8, 9))
        assert_allclose(even, odd[:8, :8] / odd[:8, :8].sum())


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("box", {}, "names no kernel"),
        ("disc", {}, "radius is missing"),
        ("disc", {"radius": 2, "angle": 3}, "angle is not an option"),
        ("gaussian", {"sigma": -1}, "sigma"),
        ("gaussian", {"sigma": (1, 1, 1, 1)}, "more than three"),
        ("gaussian", {"sigma": 1, "shape": 2.5}, "whole"),
        ("widefield", OIL, "spacing is missing"),
        ("widefield", {**OIL, "spacing": 65}, "micrometres"),
        ("widefield", {**OIL, "spacing": 0.1, "wavelength": 0.52}, "wavelength"),
        ("widefield", {**OIL, "spacing": 0.1, "index": 1.33}, "below the index"),
        ("widefield", {**OIL, "spacing": 0.1, "shape": (3, 3, 3)}, "three values"),
    ],
)
def test_bad_options(name, options, cause):
    with pytest.raises(ValueError, match=cause):
        besag.kernel(name, **options)


def test_a_vast_kernel_is_refused():
    with pytest.raises(MemoryError, match="the most is 8192"):
        besag.kernel("gaussian", sigma=1e30)
