"""Deblurring without a kernel."""

import besag
import numpy as np
import page
import scenes
from areas.deblurring import USUAL, name, photographed
from PIL import Image
from scipy import ndimage, signal

TITLE = "Blind deblurring"
PHOTOGRAPH = (3000, 4000)
BORDER = 15


def aligned_error(result, truth):
    """The mean squared error at the best shift, to a quarter of a pixel: a blur has no origin."""
    result, inner = np.float64(result).clip(0, 1), truth[BORDER:-BORDER, BORDER:-BORDER]
    window = np.ones(inner.shape)
    errors = signal.correlate(result**2, window, "valid") - 2 * signal.correlate(
        result, inner, "valid"
    )
    corner = np.unravel_index(errors.argmin(), errors.shape)

    def error(fraction):
        moved = ndimage.shift(result, -(corner + fraction), order=1, mode="nearest")
        return np.mean((moved[: len(inner), : inner.shape[1]] - inner) ** 2)

    return min(error(np.array(step) / 4 - 0.5) for step in np.ndindex(5, 5))


def captures(bench):
    """Levin's pairs, whose measured kernels are turned by 180 degrees."""
    for path in bench.files("shake"):
        if path.name.endswith("_blurred.png"):
            pair = path, path.with_name(path.name.replace("blurred", "sharp"))
            kernel = np.loadtxt(bench.data / f"kernels/levin{path.name[5]}.txt")[::-1, ::-1]
            yield *(np.float32(Image.open(each)) / 65535 for each in pair), kernel


def drawn(picture):
    for seed, side in enumerate([13, 17, 21, 25, 29, 33]):
        kernel = np.float32(ndimage.gaussian_filter(np.pad(scenes.shake(side - 2, seed), 1), 0.4))
        truth, blurred = photographed(scenes.grey(picture), kernel, (320, 320), 0.004)
        yield blurred, truth, kernel


def quality(label, cases):
    def errors(blurred, truth, kernel):
        result, report = besag.deblur(blurred, return_report=True)
        known = besag.deblur(blurred, kernel, **report.settings)
        return [aligned_error(x, truth) for x in (blurred, result, known)]

    measured = np.array([errors(*case) for case in cases])
    ratios = measured[:, 1] / measured[:, 2]
    decibels = -10 * np.log10(measured).mean(0)
    return [
        f"{len(ratios)} {label}",
        *(f"{x:.2f}" for x in (*decibels, ratios.mean(), ratios.max())),
    ]


def estimate(image, **options):
    return lambda: besag.estimate_kernel(image, **options)


def speed(bench, picture):
    source, saved = bench.scratch / "blurred.ppm", bench.scratch / "kernel.txt"
    for shape, side in ((255, 255), 19), (USUAL, 31), (PHOTOGRAPH, 61):
        blurred = photographed(picture, scenes.shake(side), shape, 1.5)[1]
        Image.fromarray(blurred).save(source)
        whole = bench.command("deblur", source, "-o", bench.scratch / "sharp.ppm", threads=2)
        parts = [bench.python(estimate, blurred, threads=n) for n in (1, 2)]
        parts += [bench.command("estimate-kernel", source, "-o", saved, threads=2), whole]
        times = (each.missing or page.duration(each.seconds) for each in parts)
        yield [name(shape), side, *times, whole.missing or page.size(whole.peak_bytes)]


def measure(bench):
    picture, picture_name = scenes.photograph(bench)
    yield page.paragraph(
        f"""Errors are taken at the best shift, without a border of {BORDER} pixels. The ratio is
        that of the squared error to the one with the true kernel and the same settings.
        The captures are those of Levin, Weiss, Durand and Freeman (2009). The drawn shakes are 13
        to 33 pixels long, on {picture_name} with noise of 0.4%. No peer is measured."""
    )
    header = [
        "Pictures",
        "Blurred, dB",
        "Blind, dB",
        "True kernel, dB",
        "Mean ratio",
        "Worst ratio",
    ]
    lines = [quality("real captures", captures(bench))] if bench.data else []
    yield page.table(header, [*lines, quality("drawn shakes", drawn(picture))])
    yield "### Time, on 8-bit colour pictures"
    yield "Python times `estimate_kernel` alone. The commands have two threads and use PPM."
    header = [
        "Size",
        "Blur, pixels",
        "Python",
        "Python, two threads",
        "`estimate-kernel`",
        "`deblur`",
        "Its peak memory",
    ]
    yield page.table(header, speed(bench, picture))
