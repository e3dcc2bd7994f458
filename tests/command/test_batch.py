"""Many inputs, and an output folder."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

BLUR = "blur", "-k", "point.txt"


@pytest.fixture
def inputs(besag, noise):
    """Writes pictures that differ in size, type and axes."""
    Path("in").mkdir()
    pictures = {"a.png": noise((9, 8, 3)), "in/b.1.png": noise((5, 7), "u2")}
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(name)
    pictures["c.tif"] = noise((2, 5, 6), "f4")
    tifffile.imwrite("c.tif", pictures["c.tif"], imagej=True, metadata={"axes": "TYX"})
    return pictures


def test_each_result_is_that_of_a_run_of_its_own(besag, inputs):
    flags = "deblur", "-k", "point.txt", "--prior", "qggmrf"
    done = besag(*flags, *reversed(inputs), "-o", "new/out/", "--json")
    assert [json.loads(line)["input"] for line in done.stdout.splitlines()] == [*reversed(inputs)]
    for name in map(Path, inputs):
        besag(*flags, name, "-o", f"alone{name.suffix}")
        assert Path("new/out", name.name).read_bytes() == Path(f"alone{name.suffix}").read_bytes()


def test_format_replaces_the_extension(besag, inputs):
    Path("out").mkdir()
    besag(*BLUR, *inputs, "-o", "out", "--format", "npy")
    assert sorted(os.listdir("out")) == ["a.npy", "b.1.npy", "c.npy"]
    assert_array_equal(np.load("out/b.1.npy"), inputs["in/b.1.png"])


def test_a_bad_file_is_skipped_and_listed(besag, inputs):
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:60])
    done = besag(*BLUR, "cut.png", "a.png", "absent.png", "c.tif", "-o", "out/", status=1)
    first, second, last = done.stderr.splitlines()
    assert first.startswith("besag: cut.png: ")
    assert second.startswith("besag: absent.png: ")
    assert last == "besag: 2 of 4 failed: cut.png, absent.png"
    assert sorted(os.listdir("out")) == ["a.png", "c.tif"]


@pytest.mark.parametrize("folder", [".", "in/../", "link"])
def test_an_input_is_never_replaced(besag, inputs, folder):
    Path("link").symlink_to("in")
    assert "would be replaced" in besag.refusal(*BLUR, *inputs, "-o", folder)


def test_two_results_never_share_a_name(besag, inputs):
    message = besag.refusal(*BLUR, "a.png", "in/a.tif", "-o", "out/", "--format", "tif")
    assert "would both be written to out/a.tif" in message
    assert not Path("out").exists()


def test_standard_input_is_read_only_once(besag, inputs):
    assert "standard input" in besag.refusal("blur", *inputs, "-k", "-", "-o", "out/", status=2)
    besag("blur", "a.png", "-k", "-", "-o", "out/", input="1")
    assert os.listdir("out") == ["a.png"]
