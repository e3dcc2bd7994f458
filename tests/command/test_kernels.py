"""Kernels as people save them. Blurring one bright pixel shows the kernel that was read."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose
from PIL import Image
from scipy import ndimage

MATRIX = np.array([[0.5, 0, 1.25], [2, 0.125, -1]])
FORMS = {
    "plain": "0.5 0 1.25\n2 0.125 -1\n",
    "no last newline": "  5e-1  0  +1.25E0\n  2.  .125  -1",
    "commas and CRLF": "0.5,0,1.25\r\n2,0.125,-1\r\n",
    "commas and spaces": "0.5, 0, 1.25,\n2, 0.125, -1,\n",
    "CR": "0.5\t0\t1.25\r2\t0.125\t-1\r",
    "byte-order mark": "\ufeff0.5;0;1.25\n2;0.125;-1\n",
    "titles and empty rows": "Blur [px] 2 x 3\na,b,c\n,,\n0.5,0,1.25\n\n2,0.125,-1\n,,\n",
    "comments": "# 2 3\n% 4\n0.5 0 1.25 # top\n2 0.125 -1\n# end\n",
    "decimal commas": "0,5;0;1,25\n2;0,125;-1\n",
    "decimal commas and tabs": "0,5\t0\t1,25\n2\t0,125\t-1\n",
    "quoted decimal commas": '"0,5",0,"1,25"\n2,"0,125",-1\n',
    "an empty first column": ",0.5,0,1.25\n,2,0.125,-1\n",
    "bars": "| 0.5 | 0 | 1.25 |\n| 2 | 0.125 | -1 |\n",
    "Python": "[[0.5, 0, 1.25], [2, 0.125, -1]]",
    "NumPy, wrapped": "array([[0.5, 0,\n  1.25],\n [2, 0.125,\n  -1]])\n",
    "MATLAB": "k = [1/2 0 1.25; 2 1/8 -1];",
    "typeset": "0.5\u00a00 1.25D0\n2 0.125 \u22121\n",
}
FAULTS = {
    "1 2 3\n4 5\n": "line 2 has 2 numbers, but line 1 has 3",
    "1 2 3\n4 5 l\n": "line 2 has 'l'",
    "1 2 O\n4 5 6\n": "line 1 has 'O'",
    "#DIV/0!,2,3\n4,5,6\n": "line 1 has '#DIV/0!'",
    "about 1,2,3\n4,5,6\n": "line 1 has 'about'",
    "1,,3\n4,5,\n": "line 1 has an empty cell",
    "0,25\n0,5\n0,25\n": "decimals",
    "1,234\t900\n800\t700\n": "thousands",
    "0,1,2\n0.1,0.2,0.1\n0.2,0.4,0.2\n": "labels",
    ",a,b,c\n0,5,2,1\n1,2,4,2\n2,1,2,1\n": "labels",
    "[[[1, 2]], [[3, 4]]]": "two axes",
    "only words\n": "no rows of numbers",
    "": "empty",
    "1 -1\n": "sum",
    "1 nan 1\n": "kernel",
}


def spread(besag, shape, *flags, **options):
    """What becomes of a point in the middle of each 7x7 plane."""
    point = np.zeros(shape)
    point[..., 3, 3] = 1
    np.save("point.npy", point)
    besag("blur", "point.npy", "--boundary", "circular", "-o", "out.npy", *flags, **options)
    return np.load("out.npy")


def centred(kernel):
    padding = [(3 - size // 2, 4 - size + size // 2) for size in kernel.shape]
    return np.pad(kernel / kernel.sum(), padding)


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_text(besag, form):
    Path("kernel.csv").write_bytes(FORMS[form].encode())
    assert_allclose(spread(besag, (7, 7), "-k", "kernel.csv"), centred(MATRIX), atol=1e-6)


def test_standard_input(besag):
    seen = spread(besag, (7, 7), "--kernel", "-", input=FORMS["plain"])
    assert_allclose(seen, centred(MATRIX), atol=1e-6)
    words = "blur", "point.npy", "-k", "-", "-o", "out.npy"
    assert "standard input: kernel" in besag.refusal(*words, input="0 0")


@pytest.mark.parametrize("text", FAULTS)
def test_faults_are_named(besag, text):
    np.save("in.npy", np.ones((7, 7)))
    Path("kernel.txt").write_text(text)
    message = besag.refusal("deblur", "in.npy", "-k", "kernel.txt", "-o", "out.npy")
    assert message.startswith("besag: kernel.txt: ")
    assert FAULTS[text] in message


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "P"])
def test_a_grey_picture_in_any_mode(besag, noise, mode):
    kernel = noise((4, 5))
    Image.fromarray(kernel).convert(mode).save("kernel.png")
    assert_allclose(spread(besag, (7, 7), "-k", "kernel.png"), centred(kernel), atol=1e-6)


def test_white_on_a_transparent_ground(besag, noise):
    alpha = noise((4, 5))
    Image.fromarray(np.dstack([np.full_like(alpha, 255), alpha])).save("kernel.png")
    assert_allclose(spread(besag, (7, 7), "-k", "kernel.png"), centred(alpha), atol=1e-6)


def test_one_kernel_a_channel(besag, noise):
    kernels = noise((3, 4, 5))
    expected = [centred(kernel) for kernel in kernels]
    np.save("kernels.npy", kernels)
    Image.fromarray(kernels.transpose(1, 2, 0)).save("kernels.png")
    for name in "kernels.npy", "kernels.png":
        assert_allclose(spread(besag, (3, 7, 7), "--axes", "cyx", "-k", name), expected, atol=1e-6)


def test_repeated_kernels_keep_their_centres(besag, noise):
    kernels = [noise((2, 5)), noise((3, 4)), noise((1, 1))]
    flags = ["--axes", "czyx"]
    for i, kernel in enumerate(kernels):
        np.savetxt(f"{i}.txt", kernel)
        flags += ["--kernel", f"{i}.txt"]
    seen = spread(besag, (3, 2, 7, 7), *flags)
    assert_allclose(seen, [[centred(kernel)] * 2 for kernel in kernels], atol=1e-6)
    message = besag.refusal("blur", "point.npy", "-o", "out.npy", *flags[:-2])
    assert message.startswith("besag: 0.txt, 1.txt: kernel")


@pytest.mark.parametrize("photometric", ["minisblack", "rgb"])
def test_a_small_volume_is_not_colour(besag, noise, photometric):
    kernel, point = noise((3, 3, 3), np.float32), np.zeros((7, 7, 7))
    point[3, 3, 3] = 1
    np.save("in.npy", point)
    tifffile.imwrite("psf.tif", kernel, photometric=photometric)
    besag("blur", "in.npy", "-k", "psf.tif", "--boundary", "circular", "-o", "out.npy")
    assert_allclose(np.load("out.npy"), centred(kernel), atol=1e-6)


@pytest.mark.parametrize("text", ["1 2 1", "1\n2\n1"])
def test_a_signals_kernel_is_a_row_or_a_column(besag, text):
    np.save("in.npy", [0.0, 0, 4, 0, 0])
    besag("blur", "in.npy", "-k", "-", "-o", "out.npy", input=text)
    assert_allclose(np.load("out.npy"), [1, 2, 1], atol=1e-5)


@pytest.mark.parametrize("extension", ["txt", "png", "tif", "npy"])
def test_a_name_and_its_file_blur_alike(besag, noise, extension):
    np.save("in.npy", noise((30, 40), "f4"))
    besag("kernel", "motion", "--length", 7, "--angle", 30, "-o", f"line.{extension}")
    besag("blur", "in.npy", "-k", f"line.{extension}", "-o", "a.npy")
    besag("blur", "in.npy", "-k", "Motion:7,30", "-o", "b.npy")
    assert_allclose(np.load("a.npy"), np.load("b.npy"), atol=1e-4)


def test_a_gaussian_for_each_channel(besag, noise):
    image = noise((2, 20, 30), "f4")
    np.save("in.npy", image)
    kernels = "-k", "gaussian:1", "-k", "gaussian:0.5,2"
    besag("blur", "in.npy", *kernels, "--axes", "cyx", "--boundary", "circular", "-o", "out.npy")
    for got, channel, sigma in zip(np.load("out.npy"), image, [1, (0.5, 2)], strict=True):
        assert_allclose(got, ndimage.gaussian_filter(channel, sigma, mode="wrap"), atol=1e-5)


@pytest.mark.parametrize(("unit", "micrometres"), [("micron", 1), ("\\u00B5m", 1), ("nm", 1e-3)])
def test_a_microscope_takes_its_voxel_from_the_file(besag, noise, unit, micrometres):
    scale = {"resolution": (micrometres / 0.4, micrometres / 0.5), "imagej": True}
    metadata = {"axes": "ZYX", "spacing": 0.8 / micrometres, "unit": unit}
    tifffile.imwrite("in.tif", noise((5, 12, 14), "f4"), metadata=metadata, **scale)
    besag("kernel", "widefield:1.2,520", "--spacing", "0.8,0.5,0.4", "-o", "psf.tif")
    for kernel, output in ("psf.tif", "a.npy"), ("widefield:1.2,520", "b.npy"):
        besag("blur", "in.tif", "-k", kernel, "--boundary", "circular", "-o", output)
    assert_allclose(np.load("a.npy"), np.load("b.npy"), atol=1e-5)


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        ("disc", "radius is missing"),
        ("disc:1,2", "disc:RADIUS"),
        ("gaussian:wide", "gaussian:SIGMA"),
        ("motion:-3", "length is -3"),
        ("widefield:1.4,520", "--spacing Y,X"),
    ],
)
def test_a_bad_name(besag, noise, kernel, cause):
    np.save("in.npy", noise((9, 9)))
    message = besag.refusal("deblur", "in.npy", "-k", kernel, "-o", "out.npy")
    assert message.startswith(f"besag: {kernel}: ")
    assert cause in message
