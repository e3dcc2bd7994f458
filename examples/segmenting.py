"""Draws the manual's pictures of segmentation: segmenting.py FOLDER."""

import sys
from pathlib import Path

import besag
import creatures
import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import data

BOX = (66, 10, 424, 386)
STROKES = {
    (255, 255, 0): [[(215, 60), (350, 70), (380, 130), (330, 215), (240, 200), (220, 250)]],
    (0, 255, 255): [[(110, 170), (130, 290), (290, 355), (440, 270), (455, 170)]],
    (255, 0, 255): [[(100, 50), (30, 200), (90, 370)], [(460, 50), (550, 200), (470, 380)]],
}


def outlined(picture, labels):
    edges = ndimage.maximum_filter(labels, 2) != ndimage.minimum_filter(labels, 2)
    return np.where(edges[..., None], np.uint8([255, 255, 0]), picture)


def save(path, panels, height=180):
    images = [Image.fromarray(np.uint8(panel)).convert("RGB") for panel in panels]
    fitted = [each.resize((each.width * height // each.height, height)) for each in images]
    row = [np.pad(each, ((0, 0), (2, 2), (0, 0)), constant_values=255) for each in fitted]
    Image.fromarray(np.hstack(row)).save(path, quality=85)


def interactive():
    """On a photograph by Rachel Michetti, CC0."""
    photo = data.coffee()
    drawn, seeds = Image.fromarray(photo), Image.new("L", photo.shape[1::-1])
    for label, (colour, lines) in enumerate(STROKES.items(), 1):
        for line in lines:
            ImageDraw.Draw(drawn).line(line, colour, 5)
            ImageDraw.Draw(seeds).line(line, label, 5)
    labels = besag.segment(photo, seeds=np.array(seeds))
    tinted = (np.array(drawn) + np.array(list(STROKES))[labels - 1] * 0.5) / 1.5
    boxed = Image.fromarray(np.where(besag.segment(photo, box=BOX)[..., None], photo, photo // 4))
    ImageDraw.Draw(boxed).rectangle((*BOX[:2], BOX[0] + BOX[2], BOX[1] + BOX[3]), None, "yellow", 3)
    return [np.array(boxed), tinted]


def classes():
    rng = np.random.default_rng(0)
    truth = ndimage.gaussian_filter(rng.standard_normal((3, 180, 180)), (0, 10, 10)).argmax(0)
    noisy = truth + rng.normal(0, 0.7, truth.shape)
    return [(60 * noisy + 68).clip(0, 255), 60 * besag.segment(noisy, classes=3) + 68]


def shapes():
    shape = besag.train_shape(*zip(*map(creatures.scene, range(20)), strict=True))
    poses = {}, {"facing": -1}, {"size": 0.12, "centre": (0.6, 0.3)}
    pictures = [creatures.scene(100 + i, (225, 300), **pose)[0] for i, pose in enumerate(poses)]
    return [outlined(picture, besag.segment(picture, shape=shape)) for picture in pictures]


def refining():
    picture, mask = creatures.scene(1, (225, 300))
    blurred = ndimage.gaussian_filter(np.float32(mask), 6)
    rough = (0.1 + 1.1 * blurred).clip(0, 0.9)
    sharp = besag.refine(picture, np.dstack([1 - rough, rough]))
    return [picture, 255 * rough, 255 * sharp[..., 1]]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    save(folder / "segmentation.jpg", interactive() + classes())
    save(folder / "shapes.jpg", shapes())
    save(folder / "refinement.jpg", refining())
