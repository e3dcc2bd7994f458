"""besag train, and flags that take a trained file."""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

TRAIN = "train", "prior", "--steps", 1


@pytest.fixture
def trained(besag, photo):
    Image.fromarray(photo).save("a.png")
    report = json.loads(besag(*TRAIN, "a.png", "-o", "a.besag", "--json").stdout)
    assert report["seconds"] > 0
    return Path("a.besag").read_bytes()


def test_training_goes_on_from_a_file(besag, trained):
    besag(*TRAIN, "a.png", "--start", "a.besag", "-o", "b.besag")
    assert len(Path("b.besag").read_bytes()) == len(trained)
    assert Path("b.besag").read_bytes() != trained


def test_the_layout_of_a_file_does_not_matter(besag, trained, photo):
    tifffile.imwrite("a.tif", photo.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    besag(*TRAIN, "a.tif", "-o", "b.besag")
    assert Path("b.besag").read_bytes() == trained


def test_a_hyperstack_and_grey_with_alpha(besag, noise, photo):
    tifffile.imwrite("a.tif", noise((2, 2, 40, 40)), imagej=True, metadata={"axes": "TCYX"})
    Image.fromarray(photo).convert("LA").save("b.png")
    besag(*TRAIN, "a.tif", "b.png", "-o", "a.besag")
    assert Path("a.besag").stat().st_size > 0


def test_bad_files_are_named(besag, trained):
    newer = trained[:8] + b"\x09" + trained[9:-4]
    files = {
        "checksum": trained[:-9],
        "does not begin": b"",
        "version 9": newer + zlib.crc32(newer).to_bytes(4, "little"),
    }
    for cause, content in files.items():
        Path("bad.besag").write_bytes(content)
        message = besag.refusal(*TRAIN, "a.png", "--start", "bad.besag", "-o", "a.besag")
        assert message.startswith("besag: bad.besag: ")
        assert cause in message
    np.save("blank.npy", np.zeros((40, 40)))
    assert besag.refusal(*TRAIN, "a.png", "blank.npy", "-o", "b").startswith("besag: blank.npy: ")
    assert "name of an image" in besag.refusal(*TRAIN, "-o", "a.png", "blank.npy")


@pytest.mark.parametrize("words", [[], ["priors"]])
def test_the_kind_is_needed(besag, words):
    assert "train must be followed by prior" in besag.refusal("train", *words, status=2)
