"""Draws the pictures of the README and of docs/restoration.md: restoration.py FOLDER.

The photograph is NASA's portrait of Eileen Collins, which scikit-image ships."""

import sys
from pathlib import Path

import besag
import numpy as np
from demo import camera_shake
from PIL import Image, ImageDraw, ImageFont
from skimage import data


def scribbles(shape):
    sheet = Image.new("1", shape[::-1])
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(34)
    pen.multiline_text(
        (8, 20), "Markov fields\nfill in what\nhas been\nwritten over", 1, font, spacing=22
    )
    return np.array(sheet)


def save(rows, path):
    spaced = [
        [np.pad(tile, [(2, 2), (2, 2), (0, 0)], constant_values=255) for tile in row]
        for row in rows
    ]
    Image.fromarray(np.vstack([np.hstack(row) for row in spaced])).save(path, quality=90)


def main(folder):
    kernel = camera_shake()
    shaken = besag.blur(data.astronaut()[:360, 40:440], kernel, noise=1.5)
    save([[shaken, besag.deblur(shaken, kernel)]], folder / "deblurring.jpg")

    face = data.astronaut()[20:260, 105:345]
    blurred = besag.blur(data.astronaut()[10:270, 95:355], kernel, noise=2.5)
    noisy = besag.blur(face, [[1]], noise=25)
    mask = scribbles(face.shape[:2])
    written = np.where(mask[..., None], np.uint8(255), face)
    spread = besag.uncertainty(blurred, kernel)
    spread = np.uint8(np.interp(spread, np.percentile(spread, [1, 99.5]), [0, 255]))
    restored = besag.deblur(blurred, kernel), besag.denoise(noisy), besag.inpaint(written, mask)
    save([[blurred, noisy, written, face], [*restored, spread]], folder / "restoration.jpg")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
