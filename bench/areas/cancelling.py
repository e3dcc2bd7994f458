"""How long a user may have to wait after asking a call to stop."""

import itertools
import time
from contextlib import suppress

import page
from calls import CALLS, Problem

TITLE = "Cancelling"
SHAPE, PATIENCE, SHOWN = (1009, 1511), 2, 5


def longest_wait(call):
    """From one report of progress to the next, or from the cancel to the return."""
    times = []

    def watch(_):
        times.append(time.perf_counter())
        if times[-1] - times[0] > PATIENCE:
            raise InterruptedError

    with suppress(InterruptedError):
        call(progress=watch, threads=1)
    times.append(time.perf_counter())
    return max(later - earlier for earlier, later in itertools.pairwise(times))


def measure(bench):
    problem = Problem(*SHAPE, bench.scratch)
    waits = sorted((longest_wait(prepare(problem)), name) for name, prepare in CALLS.items())
    yield page.paragraph(
        f"""Each of the {len(CALLS)} calls in `bench/calls.py` runs on {SHAPE[0]}x{SHAPE[1]} pixels
        or variables, on one thread, and is cancelled if it lasts {PATIENCE} s. A wait is the time
        between two chances to cancel, or from the last to the return. These are the longest."""
    )
    rows = [[name, page.duration(wait)] for wait, name in waits[: -SHOWN - 1 : -1]]
    yield page.table(["Call", "Wait"], rows)
