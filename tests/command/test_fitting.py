"""Outputs that cannot hold the input as it is."""

import json

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

RAMP = np.linspace(0, 1, 64 * 8).reshape(8, 64)


@pytest.mark.parametrize("extension", ["png", "jpg", "pgm"])
@pytest.mark.parametrize(
    ("values", "shown"),
    [
        (0.8 * RAMP, 0.8 * RAMP),
        (1.2 * RAMP - 0.1, np.clip(1.2 * RAMP - 0.1, 0, 1)),
        (np.float32(204 * RAMP), 0.8 * RAMP),
        (np.int64(204 * RAMP), 0.8 * RAMP),
        (1e-9 * RAMP, RAMP),
        (np.int16(4000 * RAMP - 1000), RAMP),
        (0 * RAMP, 0 * RAMP),
    ],
)
def test_other_types_are_shown_from_black_to_white(besag, extension, values, shown):
    np.save("in.npy", values)
    assert "as white" in besag.copy("in.npy", f"out.{extension}").stderr
    white = 255 if extension == "jpg" else 65535
    assert_allclose(np.array(Image.open(f"out.{extension}")) / white, shown, atol=0.015)


@pytest.mark.parametrize(("peak", "shown"), [(52428, 0.8), (4095, 1)])
def test_sixteen_bits_as_jpeg_are_not_dark(besag, peak, shown):
    Image.fromarray(np.uint16(peak * RAMP)).save("in.png")
    besag.copy("in.png", "out.jpg")
    assert_allclose(np.array(Image.open("out.jpg")) / 255, shown * RAMP, atol=0.015)


def test_alpha_is_scaled_by_itself(besag):
    np.save("in.npy", np.dstack([900 * RAMP] * 3 + [RAMP[::-1]]))
    besag.copy("in.npy", "out.png")
    assert_allclose(
        np.array(Image.open("out.png")) / 255, np.dstack([RAMP] * 3 + [RAMP[::-1]]), atol=0.01
    )


@pytest.mark.parametrize("extension", ["jpg", "ppm", "pfm"])
def test_alpha_is_dropped_only_if_opaque(besag, photo, extension):
    picture = Image.fromarray(photo).convert("RGBA")
    picture.save("in.png")
    besag.copy("in.png", f"out.{extension}")
    assert_allclose(np.float64(besag.read(f"out.{extension}")), photo, atol=10)
    picture.putpixel((3, 3), (0, 0, 0, 254))
    picture.save("in.png")
    assert "transparency" in besag.refused_copy("in.png", f"out.{extension}")


@pytest.mark.parametrize(
    ("shape", "target", "flags", "cause"),
    [
        ((5, 8, 8), "out.png", [], "a stack of 5"),
        ((8, 8, 2), "out.png", ["--axes", "yxc"], "a stack of 2"),
        ((8, 8, 3), "out.pgm", [], "colour"),
        ((1, 70_000), "out.jpg", [], "65500"),
        ((8, 8), "out.png", ["--float"], "--float"),
    ],
)
def test_what_would_be_lost_is_refused(besag, noise, shape, target, flags, cause):
    np.save("in.npy", noise(shape))
    message = besag.refused_copy("in.npy", target, *flags)
    assert message.startswith(f"besag: {target}: ")
    assert cause in message


def test_saturation_is_counted_and_float_avoids_it(besag):
    Image.fromarray(np.full((30, 30), 250, np.uint8)).save("in.png")
    free = besag.copy("in.png", "out.tif", "--noise", 10, "--float")
    held = besag.copy("in.png", "out.png", "--noise", 10, "--json")
    exact = tifffile.imread("out.tif")
    count = np.count_nonzero(np.rint(exact) > 255)
    assert (exact.dtype, free.stderr) == (np.float32, "")
    assert json.loads(held.stdout)["saturated"] == count > 0
    assert f"out.png: {count} saturated samples" in held.stderr
    assert_array_equal(Image.open("out.png"), np.rint(exact).clip(0, 255))


@pytest.mark.parametrize(("name", "separator"), [("out.txt", " "), ("out.csv", ",")])
def test_text_output(besag, name, separator):
    np.save("in.npy", RAMP)
    besag.copy("in.npy", name)
    assert_array_equal(np.loadtxt(name, delimiter=separator), besag.read("in.npy"))
