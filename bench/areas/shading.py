"""Shading and reflectance."""

import besag
import numpy as np
import page
import scenes
from areas.upscaling import COST_HEADER, SIZES, cost_rows
from peers import patches as peers

TITLE = "Shading and reflectance"


def in_colour(image, mask):
    return besag.intrinsic(image, mask, linear=True)


def in_grey(image, mask):
    return besag.intrinsic(image.mean(2), mask, linear=True)


def as_srgb(image, mask):
    light = image / image.max()
    encoded = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    shading = besag.intrinsic(np.uint8(255 * encoded + 0.5), mask)[0] ** 2.2
    return shading, image.mean(2) / np.where(mask, shading, 1)


METHODS = {
    "besag": in_colour,
    "besag, given only grey": in_grey,
    "besag, given 8-bit sRGB": as_srgb,
    "Colour Retinex in SciPy": peers.colour_retinex,
}


def on_each(method, objects):
    return lambda: [method(image, mask) for image, mask, *_ in objects]


def read_object(folder):
    import cv2  # Pillow reads only 8 bits of a colour

    image, mask, *truths = (
        cv2.imread(str(folder / f"{name}.png"), cv2.IMREAD_UNCHANGED)
        for name in ("image", "mask", "shading", "reflectance")
    )
    return np.float32(image[..., ::-1] / 65535), mask > 0, *truths


def local_error(estimate, truth, mask):
    """LMSE (Grosse et al. 2009): each half-overlapping window of 20 pixels gets its best scale."""
    estimate, truth = (mask * np.atleast_3d(a).mean(2, dtype=float) for a in (estimate, truth))
    error = total = 0
    for y in range(0, mask.shape[0] - 19, 10):
        for x in range(0, mask.shape[1] - 19, 10):
            e, t = (a[y : y + 20, x : x + 20].ravel() for a in (estimate, truth))
            error += t @ t - (e @ t) ** 2 / (e @ e or 1)
            total += t @ t
    return error / total


def quality(bench, objects):
    def cells(measured):
        errors = [
            local_error(part, truth, mask)
            for parts, (_, mask, *truths) in zip(measured.result, objects, strict=True)
            for part, truth in zip(parts, truths, strict=True)
        ]
        return [f"{np.mean(errors):.4f}", page.duration(measured.seconds / len(objects))]

    for label, method in METHODS.items():
        yield page.row(label, bench.python(on_each, method, objects), cells)


def from_python(image):
    return lambda: besag.intrinsic(image)[0].shape


def scaling(bench, picture):
    source, target = bench.scratch / "picture.npy", bench.scratch / "reflectance.npy"
    for size in SIZES:
        image = scenes.resized(picture, *size)
        ways = {"Python": bench.python(from_python, image)}
        if size != SIZES[-1]:
            np.save(source, image)
            ways["Python, two threads"] = bench.python(from_python, image, threads=2)
            ways["C"] = bench.program("patches", "intrinsic", source)
            ways["Command"] = bench.command("intrinsic", source, "-o", target)
        yield from cost_rows(ways, *size)


def measure(bench):
    if bench.data:
        objects = [read_object(folder) for folder in sorted((bench.data / "intrinsic").iterdir())]
        yield page.paragraph(f"""
            {len(objects)} of the MIT objects (Grosse et al. 2009), on one thread from Python
            ({page.versions("scipy")}). No model is trained on them, but they guided the design of
            the training scenes.""")
        yield page.table(["Method", "Mean LMSE", "Time for one"], quality(bench, objects))
    picture, name = scenes.photograph(bench)
    yield page.paragraph(f"The picture {name}, cropped or mirrored to these sizes:")
    yield page.table(COST_HEADER, scaling(bench, picture))
