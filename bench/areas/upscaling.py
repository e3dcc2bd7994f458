"""Example-based super-resolution."""

from functools import partial

import besag
import numpy as np
import page
import scenes
from peers import patches as peers
from PIL import Image

TITLE = "Upscaling"
SIZES = [(64, 64), (512, 768), (4000, 6000)]
COST_HEADER = ["Result", "Through", "Time", "Microseconds a pixel", "Peak memory"]


def ours(small, shape, **options):
    return besag.upscale(small, shape[0] / len(small), **options)


METHODS = {
    "besag": ours,
    'besag, `detail="sharp"`': partial(ours, detail="sharp"),
    "Pillow's bicubic": peers.resized,
    "Pillow's Lanczos": partial(peers.resized, resampling=Image.Resampling.LANCZOS),
    "Back-projection with OpenCV": peers.back_projection,
}


def on_each(method, cases):
    return lambda: [method(small, truth.shape) for small, truth in cases]


def luma_psnr(picture, truth, border):
    """As in the literature: of BT.601's luma, which spans 219 levels, and without a border."""
    error = (np.float64(picture) - truth)[border:-border, border:-border] @ [0.299, 0.587, 0.114]
    return -10 * np.log10(np.mean((error * 219 / 255**2) ** 2))


def quality(bench, pictures):
    rows = {label: [label] for label in METHODS}
    for factor in (2, 3, 4):
        truths = [p[: len(p) // factor * factor, : p.shape[1] // factor * factor] for p in pictures]
        cases = [(peers.resized(t, np.array(t.shape) // factor), t) for t in truths]
        for label, method in METHODS.items():
            measured = bench.python(on_each, method, cases)
            if measured.missing:
                rows[label].append(f"Not measured: {measured.missing}")
                continue
            scores = map(partial(luma_psnr, border=factor), measured.result, truths)
            seconds = page.duration(measured.seconds / len(cases))
            rows[label].append(f"{np.mean(list(scores)):.2f} dB in {seconds}")
    return page.table(["Method", "Factor 2", "Factor 3", "Factor 4"], rows.values())


def from_python(small):
    return lambda: besag.upscale(small).shape


def cost_rows(ways, height, width):
    def cells(measured):
        each = 1e6 * measured.seconds / (height * width)
        return [page.duration(measured.seconds), f"{each:.2f}", page.size(measured.peak_bytes)]

    for label, measured in ways.items():
        yield [f"{width}x{height}", *page.row(label, measured, cells)]


def scaling(bench, picture):
    source, target = bench.scratch / "small.npy", bench.scratch / "large.npy"
    for height, width in SIZES:
        small = scenes.resized(picture, height // 2, width // 2)
        np.save(source, small)
        ways = {"Python": bench.python(from_python, small)}
        ways["Python, two threads"] = bench.python(from_python, small, threads=2)
        if (height, width) != SIZES[-1]:
            ways["C"] = bench.program("patches", "upscale", source)
            ways["Command"] = bench.command("upscale", source, "-o", target)
        yield from cost_rows(ways, height, width)


def measure(bench):
    picture, name = scenes.photograph(bench)
    files = bench.files("upscale")
    pictures = [np.array(Image.open(file).convert("RGB")) for file in files] or [picture]
    yield page.paragraph(f"""
        Mean luma PSNR and time for one picture, on {"Set5" if files else name}, shrunk by Pillow's
        bicubic filter. One thread, from Python ({page.versions("pillow")}). The peers use no
        training data; no learned peer is measured.""")
    yield quality(bench, pictures)
    yield page.paragraph(f"Doubling {name} in colour, cropped or mirrored to give these sizes:")
    yield page.table(COST_HEADER, scaling(bench, picture))
