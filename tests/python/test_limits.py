"""Input just past each limit is refused at once, by name, even with little room for addresses."""

import re
import resource
import time
from pathlib import Path

import besag
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


def in_header():
    text = (ROOT / "include/besag/limits.h").read_text().replace("INT64_C(1)", "1")
    found = re.findall(r"#define BESAG_MAX_(\w+) \(?(\d+)(?: << (\d+))?", text)
    return {name: int(number) << int(shift or 0) for name, number, shift in found}


MOST = in_header()
POTTS = besag.potts()


def zeros(*shape, dtype=np.uint8):
    """An array that takes no memory."""
    return np.broadcast_to(dtype(0), shape)


def add_factor(cardinalities, costs):
    besag.Model(cardinalities).add_factor(range(len(cardinalities)), costs)


# The limit's name, and a call with that size.
CALLS = [
    ("AXES", lambda n: besag.denoise(zeros(*[2] * n))),
    ("SAMPLES", lambda n: besag.denoise(zeros(1 << 17, -(-n >> 17)))),
    ("SAMPLES", lambda n: besag.upscale(zeros(1 << 15, -(-n >> 19)), 4)),
    ("SAMPLES", lambda n: add_factor([2] * n.bit_length(), [0])),
    ("LENGTH", lambda n: besag.deblur(zeros(2, n), [[1]])),
    ("LENGTH", lambda n: besag.segment(zeros(2, n), classes=2)),
    ("LENGTH", lambda n: besag.intrinsic(zeros(2, n))),
    ("KERNEL_LENGTH", lambda n: besag.blur(zeros(2, 2 * n), np.ones((1, n)))),
    ("KERNEL_LENGTH", lambda n: besag.kernel("gaussian", sigma=1, shape=n)),
    ("VARIABLES", lambda n: besag.Model.grid(zeros(n, 2), POTTS)),
    ("VARIABLES", lambda n: besag.Model(np.broadcast_to(2, n))),
    ("LABELS", lambda n: besag.Model.grid(zeros(2, 2, n), POTTS)),
    ("LABELS", lambda n: besag.Model([n])),
    ("EDGES", lambda n: besag.Model.graph(zeros(2, 2), np.broadcast_to([0, 1], (n, 2)), POTTS)),
    ("EDGES", lambda n: besag.maxflow(zeros(n), zeros(n), zeros(n), 0, 1)),
    ("OFFSETS", lambda n: besag.Model.grid(zeros(9, 2), POTTS, {(i + 1,): 1 for i in range(n)})),
    ("SCOPE", lambda n: add_factor([1] * n, [0])),
    ("FIT_GRID_LABELS", lambda n: besag.fit_grid([zeros(4, 4)], n)),
    ("FRAME_LENGTH", lambda n: besag.flow(zeros(2, n), zeros(2, n))),
    ("FRAME_PIXELS", lambda n: besag.stereo(*[zeros(1 << 15, -(-n >> 15))] * 2)),
    ("DISPARITIES", lambda n: besag.stereo(zeros(2, 2 * n), zeros(2, 2 * n), n - 1)),
    ("SEGMENT_CHANNELS", lambda n: besag.segment(zeros(20, 20, n), classes=2, axes="yxc")),
    ("SEED_LABELS", lambda n: besag.segment(zeros(2, n), seeds=[range(1, n + 1)] * 2)),
    ("REFINE_LABELS", lambda n: besag.refine(zeros(5, 5), np.ones((5, 5, n)))),
    ("THREADS", lambda n: besag.denoise(zeros(2, 2), threads=n)),
]


@pytest.fixture(params=["unlimited", "ulimit -v"])
def addresses(request):
    """Leaves the process half a gigabyte more than it has mapped."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    if request.param == "ulimit -v":
        mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + (1 << 29), before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


@pytest.mark.parametrize(("name", "call"), CALLS, ids=[name for name, _ in CALLS])
def test_one_too_many_is_refused(addresses, name, call):
    start = time.process_time()
    with pytest.raises((MemoryError, ValueError)) as refusal:
        call(MOST[name] + 1)
    assert time.process_time() - start < 0.5
    # NumPy may refuse a result of gigabytes before the library sees the input.
    assert re.search(rf"\b{MOST[name]}\b|^Unable to allocate [\d.]+ GiB", str(refusal.value))


def test_the_manual_states_every_limit():
    rows = re.findall(r"\| (2\^)?([\d,]+) \| `(\w+)` \|", (ROOT / "docs/limits.md").read_text())
    stated = {name: 2 ** int(n) if power else int(n.replace(",", "")) for power, n, name in rows}
    assert stated == MOST
