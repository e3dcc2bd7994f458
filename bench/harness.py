"""Measures a call from Python, a timing program in C, or the command. Each runs in a process of
its own, held to as many cores as it is given threads."""

import ctypes
import json
import multiprocessing
import os
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

ENOUGH_SECONDS = 0.7


@dataclass
class Measurement:
    """What was measured, or in `missing` the reason why nothing was."""

    seconds: float | None = None
    peak_bytes: int | None = None
    result: object = None
    details: dict = field(default_factory=dict)
    missing: str | None = None


def _timed(run):
    start = time.perf_counter()
    result = run()
    return result, time.perf_counter() - start


def _memory(*names):
    lines = (line.split() for line in Path("/proc/self/status").read_text().splitlines())
    sizes = {words[0]: words[1:] for words in lines}
    return [1024 * int(sizes[f"{name}:"][0]) for name in names]


def _measure(prepare, arguments, keywords):
    try:
        prepared = prepare(*arguments, **keywords)
    except ModuleNotFoundError as error:
        return Measurement(missing=f"{error.name} is not installed")
    run, details = prepared if isinstance(prepared, tuple) else (prepared, {})

    # Freed memory would be used again unseen, and code that is paged in is not the call's.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from here
    resident, code = _memory("VmRSS", "RssFile")
    result, best = _timed(run)
    peak, code_now = _memory("VmHWM", "RssFile")

    spent = best
    while spent < ENOUGH_SECONDS:
        _, seconds = _timed(run)
        best, spent = min(best, seconds), spent + seconds
    return Measurement(best, max(0, peak - resident - (code_now - code)), result, details)


@contextmanager
def _held_to(threads):
    """Children inherit the cores, and size their pools of threads by them."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:threads])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _too_few_cores(threads):
    enough = threads <= len(os.sched_getaffinity(0))
    return None if enough else Measurement(missing=f"there are fewer than {threads} cores")


@dataclass
class Bench:
    """What an area is given. `data` may be None, and `scratch` is an empty folder."""

    build: Path
    data: Path | None
    scratch: Path

    def python(self, prepare, *arguments, threads=1, **keywords):
        """Times the function that prepare(*arguments, **keywords) returns, alone or with a dict of
        details. `prepare` is not timed. It stands at a module's top level, and imports its peer."""
        if refusal := _too_few_cores(threads):
            return refusal
        fresh = multiprocessing.get_context("spawn")
        with _held_to(threads), ProcessPoolExecutor(1, fresh) as process:
            return process.submit(_measure, prepare, arguments, keywords).result()

    def program(self, name, *words, threads=1):
        """Runs programs/NAME.c, which prints JSON: seconds, peak_bytes and any details."""
        if refusal := _too_few_cores(threads):
            return refusal
        with _held_to(threads):
            done = subprocess.run(
                [self.build / "bench" / name, *map(str, words)], capture_output=True, text=True
            )
        if done.returncode:
            raise ChildProcessError(f"{name}: {' '.join(done.stderr.splitlines()[-2:])}")
        details = json.loads(done.stdout)
        return Measurement(details.pop("seconds"), details.pop("peak_bytes"), details=details)

    def command(self, *words, threads=1):
        """Times `besag WORD...` from its start to its exit."""
        return self.program("launch", self.build / "besag", *words, threads=threads)

    def files(self, folder):
        """The files in one folder of the data, or none if no data were given."""
        if not self.data:
            return []
        found = sorted(path for path in (self.data / folder).glob("[!.]*") if path.is_file())
        if not found:
            raise FileNotFoundError(f"{self.data / folder} holds no files")
        return found
