"""Runs the command that BESAG names, in a folder of the test's own."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

PROGRAM = Path(os.environ.get("BESAG") or Path(__file__).parents[2] / "build/besag").absolute()


class Command:
    program = PROGRAM

    def __call__(self, *words, status=0, **options):
        words = [PROGRAM, *map(str, words)]
        done = subprocess.run(words, capture_output=True, text=True, timeout=60, **options)
        assert done.returncode == status, done.stderr
        return done

    def copy(self, source, target, *flags, **options):
        """Takes an image through the codecs unchanged, by blurring it with a single point."""
        return self("blur", source, "--kernel", "point.txt", "-o", target, *flags, **options)

    def read(self, source, *flags):
        """The pixels as the command sees them."""
        self.copy(source, "seen.npy", *flags)
        return np.load("seen.npy")

    def refusal(self, *words, status=1, **options):
        """The one line of a run that fails, and leaves the folder as it was."""
        before = snapshot()
        done = self(*words, status=status, **options)
        assert snapshot() == before
        assert done.stdout == ""
        assert done.stderr.startswith("besag: ")
        assert done.stderr.count("\n") == 1
        return done.stderr

    def refused_copy(self, source, target="out.npy", *flags, **options):
        return self.refusal("blur", source, "-k", "point.txt", "-o", target, *flags, **options)


def snapshot():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.fixture
def besag(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("point.txt").write_text("1\n")
    return Command()


@pytest.fixture
def noise():
    """Makes seeded arrays that span an integer type's range, up to 16 bits, or 0 to 1."""
    rng = np.random.default_rng(0)

    def make(shape, dtype=np.uint8):
        if np.dtype(dtype).kind == "f":
            return rng.random(shape).astype(dtype)
        info = np.iinfo(dtype)
        values = rng.integers(max(info.min, -32768), min(info.max, 65535), shape, endpoint=True)
        return values.astype(dtype)

    return make


@pytest.fixture
def photo():
    """A smooth colour picture with nothing symmetric about it."""
    field = ndimage.gaussian_filter(np.random.default_rng(1).random((40, 56, 3)), (3, 3, 0))
    return np.uint8(np.interp(field, (field.min(), field.max()), (20, 235)))
