"""besag stereo and besag flow, and the files that they write."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage


@pytest.fixture
def pair(besag):
    """Saves two views in which the top half moves by one step, and the bottom half by another."""

    def save(top, bottom):
        field = ndimage.gaussian_filter(np.random.default_rng(0).random((64, 96, 3)), (1, 1, 0))
        first = np.uint8(np.interp(field, (field.min(), field.max()), (0, 255)))
        halves = [np.roll(first, top, (1, 0))[:32], np.roll(first, bottom, (1, 0))[32:]]
        Image.fromarray(first).save("a.png")
        Image.fromarray(np.vstack(halves)).save("b.png")
        return "a.png", "b.png"

    return save


def picture(path):
    return np.array(Image.open(path)).astype(int)


def test_each_format_holds_the_same_disparities(besag, pair):
    views = pair((-3, 0), (-9, 0))
    report = json.loads(besag("stereo", *views, "-o", "d.npy", "--json").stdout)
    assert report["min_disparity"] <= 3 < 9 <= report["max_disparity"]
    found = np.load("d.npy")
    assert np.median(found[[10, 50]], 1) == pytest.approx([3, 9], abs=0.1)
    for name in "d.pfm", "d.tif":
        besag("stereo", *views, "-o", name)
    assert np.array_equal(tifffile.imread("d.tif"), found)
    kind, size, scale, values = Path("d.pfm").read_bytes().split(b"\n", 3)
    assert (kind, size.split(), float(scale)) == (b"Pf", [b"96", b"64"], -1)
    assert np.array_equal(np.frombuffer(values, "<f4").reshape(64, 96)[::-1], found)


def test_pictures_of_disparity_confidence_and_occlusion(besag, pair):
    maps = "--confidence", "c.png", "--occluded", "o.png"
    done = besag("stereo", *pair((-3, 0), (-9, 0)), "--max-disparity", 12, "-o", "d.png", *maps)
    assert "disparities run from" in done.stderr
    assert picture("d.png")[50, 48].sum() > picture("d.png")[10, 48].sum() + 300
    assert (picture("o.png")[50, :8] == 255).all()
    assert not picture("o.png")[50, 11:].any()
    assert picture("c.png")[50, 4] == 0
    assert np.median(picture("c.png")) > 128


def test_colour_in_planes_is_read_as_colour(besag, pair):
    views = pair((-3, 0), (-9, 0))
    planes = np.uint8(np.moveaxis(picture("a.png"), -1, 0))
    tifffile.imwrite("a.tif", planes, photometric="rgb", planarconfig="separate")
    besag("stereo", *views, "-o", "plain.npy")
    besag("stereo", "a.tif", "b.png", "-o", "planar.npy")
    assert np.array_equal(np.load("plain.npy"), np.load("planar.npy"))


def test_flow_as_numbers_and_as_a_picture(besag, pair):
    views = pair((4, 0), (0, 4))
    for name in "f.npy", "f.FLO", "f.png":
        besag("flow", *views, "-o", name)
    found, flo = np.load("f.npy"), Path("f.FLO").read_bytes()
    assert found[[12, 48], 48] == pytest.approx(np.array([[4, 0], [0, 4]]), abs=0.1)
    assert flo == np.float32(202021.25).tobytes() + np.int32([96, 64]).tobytes() + found.tobytes()
    red, yellow = 255 - picture("f.png")[[12, 48], 48]
    assert red / red.max() == pytest.approx([0, 1, 1], abs=0.1)
    assert yellow / yellow.max() == pytest.approx([0, 0.1, 1], abs=0.1)


@pytest.mark.parametrize(("name", "output"), [("stereo", "d.pgm"), ("flow", "f.pfm")])
def test_what_is_refused(besag, pair, name, output):
    views = pair((1, 0), (1, 0))
    Image.new("L", (10, 20)).save("small.png")
    tifffile.imwrite("stack.tif", np.zeros((5, 64, 96), np.uint8), photometric="minisblack")
    assert "small.png: " in (message := besag.refusal(name, "a.png", "small.png", "-o", "x.npy"))
    assert "same size" in message
    assert "one picture" in besag.refusal(name, "stack.tif", "b.png", "-o", "x.npy")
    assert output in besag.refusal(name, *views, "-o", output)
