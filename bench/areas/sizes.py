"""How each task's time and memory follow the size and the shape of its input."""

from functools import partial

import page
from calls import CALLS, MODELS, PICTURES, Problem

TITLE = "Sizes and shapes"
USUAL, LARGE = (499, 751), (1579, 2371)
OTHERS = {"61x67": (61, 67), "19x19727": (19, 19727), "19727x19": (19727, 19)}


def prepare(name, shape):
    return partial(discard, CALLS[name](Problem(*shape, None)))


def discard(call):
    call()


def growth(bench, name):
    def per_pixel(shape, threads=1):
        measured, pixels = bench.python(prepare, name, shape, threads=threads), shape[0] * shape[1]
        return measured.seconds and (measured.seconds / pixels, measured.peak_bytes / pixels)

    (seconds, memory), two, large = per_pixel(USUAL), per_pixel(USUAL, 2), per_pixel(LARGE)
    return [
        name,
        page.duration(seconds * USUAL[0] * USUAL[1]),
        page.ratio(seconds / two[0]) if two else "",
        page.ratio(large[0] / seconds),
        *(page.ratio(per_pixel(shape)[0] / seconds) for shape in OTHERS.values()),
        f"{memory:.0f}, {large[1]:.0f}",
    ]


def measure(bench):
    yield page.paragraph(
        f"""The calls in `bench/calls.py`, on scikit-image's cup of coffee, mirrored to fill each
        size. The time is for {USUAL[0]}x{USUAL[1]} on one thread. The last four ratios
        are the time for a pixel over that at this size, so 1 is linear growth. The memory includes
        the result, at the usual size and at ten times it. Strips are too thin to show a blur, so
        `estimate_kernel` returns at once."""
    )
    header = ["Call", "Time", "Speed on two threads", "Ten times the pixels", *OTHERS]
    rows = [growth(bench, name) for name in PICTURES | MODELS]
    yield page.table([*header, "Bytes a pixel"], rows)
