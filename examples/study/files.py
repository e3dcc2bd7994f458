"""Reading the picture and the kernel, and writing the page. A failure names the file."""

import csv
import os
import re
import shutil
from contextlib import contextmanager

import besag
import numpy as np
from demo import camera_shake
from PIL import Image, ImageOps
from skimage import data

SHORTEST_SIDE = 32
LONGEST_SIDE = 768  # of the part that is studied, so that any picture takes under a minute
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # but not a spreadsheet's error, such as #DIV/0!
NUMBER = re.compile(r"(?<![\w.])\.?\d")


class BadFile(Exception):
    """One line for the user."""


def shown(path):
    return "".join(letter if letter.isprintable() else "?" for letter in str(path))


@contextmanager
def _blaming(path):
    try:
        yield
    except Image.UnidentifiedImageError as error:
        raise BadFile(f"{shown(path)}: it is not a picture in a known format") from error
    except UnicodeDecodeError as error:
        raise BadFile(f"{shown(path)}: it is not text in UTF-8") from error
    except (OSError, ValueError, EOFError, csv.Error, Image.DecompressionBombError) as error:
        raise BadFile(f"{shown(path)}: {shown(getattr(error, 'strerror', 0) or error)}") from error


def _grey(path):
    """Black is 0 and white 1. A deep picture seldom fills its range, so its peak is white."""
    with Image.open(path) as opened:
        upright = ImageOps.exif_transpose(opened)
    if upright.mode[0] in "IF":
        pixels = np.float64(upright)
        return pixels / (abs(pixels).max() or 1)
    rgba = np.float64(upright.convert("RGBA")) / 255
    return rgba[..., :3] @ [0.299, 0.587, 0.114] * rgba[..., 3]


def picture(path):
    """The truth, and words that say what it is."""
    if not path:
        return data.camera() / 255, "scikit-image's camera"
    with _blaming(path):
        whole = _grey(path)
        height, width = whole.shape
        if not np.isfinite(whole).all():
            raise ValueError("it holds NaN or an infinite value")
        if min(whole.shape) < SHORTEST_SIDE:
            raise ValueError(f"it is {width}x{height}, but a side needs {SHORTEST_SIDE} pixels")
    top, left = (max(0, side - LONGEST_SIDE) // 2 for side in whole.shape)
    part = whole[top : top + LONGEST_SIDE, left : left + LONGEST_SIDE]
    return part, ("" if part.shape == whole.shape else "the middle of ") + shown(path.name)


def _numbers(line):
    """None if any cell is not one. A comma is a decimal one if it is quoted, or if something else
    parts the numbers."""
    line = " ".join(line.split())
    blank_parted = re.search("[^,] [^,]", line)
    separator = next((mark for mark in ";|" if mark in line), " " if blank_parted else ",")
    cells = csv.reader([line.rstrip(separator + " ")], delimiter=separator, skipinitialspace=True)
    try:
        return [float(cell.replace(",", ".")) for cell in next(cells)]
    except ValueError:
        return None


def _matrix(text):
    """Titles above the numbers, empty rows and comments are skipped."""
    lines = [COMMENT.sub("", line) for line in text.splitlines()]
    width = next((len(row) for row in map(_numbers, lines) if row), 0)
    if width == 0:
        raise ValueError("it holds no row of numbers")
    rows = []
    for number, line in enumerate(lines, 1):
        row = _numbers(line)
        if row is None and (rows or len(NUMBER.findall(line)) >= max(1, width - 1)):
            raise ValueError(f"line {number} holds something that is not a number")
        if row and len(row) != width:
            raise ValueError(f"line {number} has {len(row)} numbers, but the first row has {width}")
        rows += [row] if row else []
    for edge in np.array(rows[0]), np.array(rows)[:, 0]:
        if len(edge) > 2 and edge[0] in (0, 1) and (np.diff(edge) == 1).all():
            raise ValueError("its rows or columns seem to be numbered; remove those labels")
    return np.array(rows)


def kernel(path, image_shape):
    """The blur, which sums to one, and words that say what it is."""
    if not path:
        return (weights := camera_shake()) / weights.sum(), "a drawn camera shake"
    with _blaming(path):
        if path.suffix.lower() == ".npy":
            with path.open("rb") as stream:
                weights = np.lib.format.read_array(stream)
        elif path.suffix.lower() in Image.registered_extensions():
            weights = _grey(path)
        else:
            weights = _matrix(path.read_text(encoding="utf-8-sig"))
        if weights.ndim != 2 or np.greater(weights.shape, image_shape).any():
            sizes = ("x".join(map(str, shape[::-1])) for shape in (weights.shape, image_shape))
            raise ValueError(
                "it is {}, but must be a matrix within the picture's {}".format(*sizes)
            )
        besag.blur([[0.0]], weights, boundary="circular")  # refuses what is no kernel
    return weights / weights.sum(dtype=float), shown(path.name)


@contextmanager
def replacing(path, inputs):
    """A stream whose content replaces the file once it is whole. A bad path fails at once."""
    with _blaming(path):
        if path.exists() and (not path.is_file() or any(map(path.samefile, filter(None, inputs)))):
            raise ValueError("the page cannot replace an input, a folder or a device")
        target = path.resolve()
        draft = target.with_name(f".study-{os.getpid()}.draft")
        try:
            with draft.open("w", encoding="utf-8") as stream:
                yield stream
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
