"""Flags, reports, errors, signals, and what happens to the output file."""

import json
import os
import pty
import re
import resource
import signal
import stat
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.signal import fftconvolve

DEBLUR = "deblur", "in.png", "--kernel", "box.txt", "-o", "out.png"


@pytest.fixture
def truth(besag):
    """Writes in.png and box.txt, and gives the sharp picture."""
    blocks = np.random.default_rng(2).uniform(50, 200, (6, 7, 3)).repeat(8, 0).repeat(8, 1)
    blurred = fftconvolve(blocks, np.full((5, 5, 1), 1 / 25), "valid", axes=(0, 1))
    Image.fromarray(np.uint8(np.rint(blurred))).save("in.png")
    np.savetxt("box.txt", np.ones((5, 5)))
    return blocks[2:-2, 2:-2]


def limit(kind, amount):
    return lambda: resource.setrlimit(kind, (amount, amount))


def test_deblur_sharpens_quietly(besag, truth):
    done = besag(*DEBLUR)
    before, after = (np.std(np.array(Image.open(name)) - truth) for name in ("in.png", "out.png"))
    assert after < before / 2
    assert done.stdout + done.stderr == ""


@pytest.mark.parametrize("shape", [(1, 1), (9, 9)])
def test_blank_images(besag, truth, shape):
    Image.fromarray(np.full(shape, 77, np.uint8)).save("in.png")
    besag(*DEBLUR)
    assert_array_equal(Image.open("out.png"), np.full(shape, 77))


def test_the_reported_settings_can_be_passed_back(besag, truth):
    report = json.loads(besag(*DEBLUR, "--json", "--T=0.7", "--prior", "QGGMRF").stdout)
    assert report["stop"] == "converged"
    assert len(report["energies"]) == report["iterations"] + 1
    assert report["settings"]["T"] == 0.7
    assert besag("--version").stdout == f"besag {report['version']}\n"

    flags = [
        f"--{name.replace('_', '-')}={','.join(map(str, np.atleast_1d(value)))}"
        for name, value in report["settings"].items()
        if value is not None and value is not False
    ]
    again = json.loads(besag(*DEBLUR, "--json", "--threads", 1, *flags).stdout)
    assert again["settings"] == report["settings"]
    assert_allclose(again["energies"][-1], report["energies"][-1], rtol=1e-3)


def test_every_command_documents_every_flag(besag):
    overview, manual = besag("--help").stdout, besag("--manual").stdout.replace("\\-", "-")
    names = re.findall(r"^  (\w+(?: \w+)?)  ", overview, re.M)
    assert {"blur", "deblur"} <= set(names)
    for name in names:
        text = besag(*name.split(), "--help").stdout
        script = f"{besag('--completion').stdout} COMP_WORDS=(besag {name} -)"
        script += f" COMP_CWORD={len(name.split()) + 1}"
        script += f'; _besag besag - {name.split()[-1]}; echo "${{COMPREPLY[@]}}"'
        flags = subprocess.check_output(["bash", "-c", script], text=True).split()
        assert flags == re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.M)
        assert "--json" in flags
        assert all(flag in manual for flag in flags)
        assert f"besag {name}" in text.split("Examples:")[1]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "name a command"),
        (["sharpen"], "'sharpen' is not a command"),
        (["deblur", *DEBLUR[2:]], "IMAGE is missing"),
        (DEBLUR[:4], "--output FILE is missing"),
        (DEBLUR[:5], "--output needs a value"),
        (["maxflow", "a.max", "b.max"], "'b.max' is one argument too many"),
        ([*DEBLUR, "more.png"], "must be a folder for several inputs"),
        ([*DEBLUR, "--format", "tif"], "--format is for an output folder"),
        ([*DEBLUR, "-o", "other.png"], "--output is given twice"),
        ([*DEBLUR, "--t", "1"], "--t is not a flag"),
        ([*DEBLUR, "-z"], "-z is not a flag"),
        ([*DEBLUR, "--json=yes"], "--json takes no value"),
        ([*DEBLUR, "--p", "1,2"], "--p is '1,2', but must be a number"),
        ([*DEBLUR, "--noise", "nan"], "--noise is 'nan'"),
        ([*DEBLUR, "--outer", "1.5"], "whole number"),
        ([*DEBLUR, "--solver", "slow"], "fast|mm"),
        ([*DEBLUR, "--memory-limit", "4X"], "bytes"),
    ],
)
def test_bad_usage(besag, truth, words, cause):
    assert cause in besag.refusal(*words, status=2)


@pytest.mark.parametrize(
    ("flag", "value"),
    [("--p", 0.5), ("--q", 3), ("--T", 0), ("--sigma-x", -1), ("--threads", -1), ("--axes", "yx")],
)
def test_a_value_out_of_range_names_its_flag(besag, truth, flag, value):
    assert besag.refusal(*DEBLUR, flag, value).startswith(f"besag: {flag} ")


def test_the_memory_limit(besag, truth):
    assert "memory" in besag.refusal(*DEBLUR, "--memory-limit", "1K")
    besag(*DEBLUR, "--memory-limit", "0.5GiB")


def test_a_fault_in_the_pixels_names_the_file(besag):
    np.save("-odd\nname.npy", [[1, np.inf]])
    message = besag.refusal("deblur", "-k", "point.txt", "-o", "out.npy", "--", "-odd\nname.npy")
    assert message.startswith("besag: -odd?name.npy: image")


@pytest.mark.parametrize(
    ("output", "cause"),
    [("out.gif", "extension"), ("out", "extension"), ("no/out.png", "folder")],
)
def test_a_wrong_output_is_refused_before_any_reading(besag, output, cause):
    message = besag.refused_copy("absent.png", output)
    assert message.startswith(f"besag: {output}: ")
    assert cause in message


@pytest.mark.parametrize("side", [60_000, 900_000, 2**31 - 1])
def test_vast_headers_are_refused(besag, truth, side):
    png = Path("in.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    Path("in.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    Path("in.pgm").write_text(f"P5 {side} {side} 255 abc")
    with open("in.npy", "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (side, side)}
        np.lib.format.write_array_header_1_0(file, header)
    tifffile.imwrite("in.tif", np.zeros((4, 4)), metadata=None)
    with tifffile.TiffFile("in.tif", mode="r+") as file:
        for tag in "ImageWidth", "ImageLength", "RowsPerStrip":
            file.pages[0].tags[tag].overwrite(side)
    for name in "in.png", "in.pgm", "in.npy", "in.tif":
        message = besag.refused_copy(name, preexec_fn=limit(resource.RLIMIT_AS, 4 << 30))
        assert re.match(f"besag: {name}: .*(too large|truncated)", message)


def test_links_and_permissions_are_kept(besag, truth):
    Path("real").mkdir()
    Path("out.png").symlink_to("real/second.png")
    Path("real/second.png").symlink_to("last.png")
    last = Path("real/last.png")
    besag(*DEBLUR, umask=0o027)
    assert stat.S_IMODE(last.stat().st_mode) == 0o640
    last.write_text("earlier work")
    last.chmod(0o604)
    besag(*DEBLUR)
    assert Path("out.png").is_symlink()
    assert stat.S_IMODE(last.stat().st_mode) == 0o604
    assert Image.open(last).mode == "RGB"
    assert sorted(os.listdir("real")) == ["last.png", "second.png"]


@pytest.mark.parametrize("extension", ["png", "jpg", "tif", "ppm", "npy"])
def test_a_failed_write_loses_nothing(besag, truth, extension):
    name = f"out.{extension}"
    Path(name).write_text("earlier work")
    message = besag.refused_copy("in.png", name, preexec_fn=limit(resource.RLIMIT_FSIZE, 300))
    assert message == f"besag: {name}: File too large\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_while_writing_loses_nothing(besag, noise, number):
    np.save("in.npy", noise((1500, 1500), "f8"))
    Path("out.txt").write_text("earlier work")
    before = sorted(os.listdir())
    words = [besag.program, "blur", "in.npy", "-k", "point.txt", "-o", "out.txt"]
    with subprocess.Popen(
        words, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as child:
        while child.poll() is None and not is_writing():
            pass
        child.send_signal(number)
    assert child.returncode == -number
    assert sorted(os.listdir()) == before or number == signal.SIGKILL
    assert Path("out.txt").read_text() == "earlier work"


def is_writing():
    try:
        return any(path.stat().st_size for path in Path().glob(".besag-*"))
    except FileNotFoundError:
        return False


def test_a_terminal_gets_a_progress_bar(besag, truth):
    screen, terminal = pty.openpty()
    subprocess.run([besag.program, *DEBLUR], stderr=terminal, check=True)
    shown = b""
    while not shown.endswith(b"\r\x1b[K"):
        shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    assert re.search(rb"\rdeblur \[ +\]   0%.*\rdeblur \[#+\] 100%", shown)
