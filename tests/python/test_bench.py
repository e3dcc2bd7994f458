"""The benchmarks' harness and peers. Nothing here judges a time."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "bench"))
import harness
import page
import scenes


@pytest.fixture
def bench(tmp_path):
    return harness.Bench(tmp_path, None, tmp_path)


def needs_an_absent_peer():
    import a_peer_that_is_absent  # noqa: F401


def fills(count):
    np.ones(3 * count, np.uint8)  # preparing is not counted
    return lambda: (int(np.ones(count, np.uint8).sum()), len(os.sched_getaffinity(0))), {"n": count}


def test_a_call_gives_its_result_and_its_own_peak_memory_on_one_core(bench):
    cores, count = os.sched_getaffinity(0), 40 << 20
    measured = bench.python(fills, count)
    assert (measured.result, measured.details) == ((count, 1), {"n": count})
    assert measured.peak_bytes == pytest.approx(count, rel=0.1)
    assert os.sched_getaffinity(0) == cores


def test_what_cannot_be_measured_keeps_its_row(bench):
    row = page.row("Peer", bench.python(needs_an_absent_peer), cells=None)
    assert page.table(["Method", "Time", "PSNR"], [row]).splitlines()[2] == (
        "| Peer | Not measured: a_peer_that_is_absent is not installed |  |"
    )
    assert "fewer than 5000 cores" in bench.command("--version", threads=5000).missing


def test_data_that_lack_a_folder_are_refused(bench):
    assert bench.files("colour") == []
    bench.data = bench.scratch
    with pytest.raises(FileNotFoundError, match="colour holds no files"):
        bench.files("colour")


def test_an_area_rewrites_only_its_own_section(tmp_path):
    path = tmp_path / "performance.md"
    path.write_text("# Title\n")
    page.rewrite(path, "cuts", ["old"])
    page.rewrite(path, "cuts_3d", ["other"])
    before = path.read_text()
    page.rewrite(path, "cuts", [r"new \1"])
    assert before.startswith("# Title\n\n<!-- begin cuts -->\n\nold\n\n<!-- end cuts -->\n")
    assert path.read_text() == before.replace("old", r"new \1")
    assert list(tmp_path.iterdir()) == [path]


def test_a_section_without_an_end_loses_nothing(tmp_path):
    path = tmp_path / "performance.md"
    path.write_text(text := "<!-- begin cuts -->\nwords by hand\n")
    with pytest.raises(ValueError, match="no <!-- end cuts -->"):
        page.rewrite(path, "cuts", ["new"])
    assert path.read_text() == text


def test_figures_have_three_digits():
    assert [page.duration(s) for s in (0.00012345, 0.9876, 1234.5)] == [
        "0.123 ms",
        "988 ms",
        "1,230 s",
    ]


def test_pictures_are_cut_or_mirrored():
    picture = np.arange(8).reshape(4, 2)
    assert scenes.resized(picture, 2, 5).tolist() == [[2, 3, 3, 2, 2], [4, 5, 5, 4, 4]]
    assert scenes.psnr(picture + 25.5, picture, white=255) == pytest.approx(20)
