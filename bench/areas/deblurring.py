"""Deblurring with the QGGMRF prior."""

from dataclasses import dataclass

import besag
import numpy as np
import page
import scenes
from peers import deblurring as peers
from PIL import Image

TITLE = "Deblurring"
NOISE = 0.01
SMALL, USUAL, LARGE = (64, 64), (512, 768), (2048, 3072)
CIRCULAR = {"prior": "qggmrf", "boundary": "circular"}
HEADER = ["Method", "Time", "Time over besag's", "Peak bytes a pixel", "PSNR, dB"]


@dataclass
class Problem:
    """A blurred picture, and one that is like it but no larger than usual, to tune peers on."""

    truth: np.ndarray
    kernel: np.ndarray
    blurred: np.ndarray
    noise: float = NOISE
    smaller: "Problem | None" = None

    @property
    def sample(self):
        return self.smaller or self


def circular(picture, kernel, shape, smaller=None):
    truth = scenes.grey(scenes.resized(picture, *shape))
    blurred = besag.blur(truth, kernel, noise=NOISE, boundary="circular")
    return Problem(truth, np.float32(kernel), blurred, smaller=smaller)


def photographed(scene, kernel, shape, noise):
    """The truth and what a camera sees of it, with light from outside the frame."""
    wider = scenes.resized(scene, *np.add(shape, kernel.shape) - 1)
    top, left = (np.array(kernel.shape) - 1) // 2
    return wider[top : top + shape[0], left : left + shape[1]], besag.blur(
        wider, kernel, noise=noise
    )


def from_python(problem, **options):
    return lambda: besag.deblur(problem.blurred, problem.kernel, **options)


def from_c(bench, source, kernel, output, **options):
    words = (f"{name}={value}" for name, value in options.items())
    return bench.program("deblur", source, kernel, output, *words)


def from_command(bench, source, kernel, output, **options):
    flags = (f"--{name}={value}" for name, value in options.items())
    return bench.command("deblur", source, "--kernel", kernel, "-o", output, *flags)


def through_files(bench, way, problem):
    paths = [bench.scratch / f"{name}.npy" for name in ("blurred", "kernel", "sharp")]
    np.save(paths[0], problem.blurred)
    np.save(paths[1], problem.kernel)
    measured = way(bench, *paths, **CIRCULAR)
    measured.result, measured.details = np.load(paths[2]), {}
    return measured


def rows(problem, contenders):
    """The first contender's time is the unit."""
    unit = next(iter(contenders.values())).seconds

    def cells(measured):
        return [
            page.duration(measured.seconds),
            page.ratio(measured.seconds / unit),
            f"{measured.peak_bytes / problem.truth.size:,.0f}",
            f"{scenes.psnr(measured.result, problem.truth):.2f}",
        ]

    for label, measured in contenders.items():
        settings = "".join(f", {name} = {value}" for name, value in measured.details.items())
        yield page.row(label + settings, measured, cells)


def fast_solver(bench, problem):
    ours = besag.deblur(problem.sample.blurred, problem.kernel, **CIRCULAR)
    wanted = scenes.psnr(ours, problem.sample.truth)
    contenders = {
        "besag from Python": bench.python(from_python, problem, **CIRCULAR),
        "besag from Python, two threads": bench.python(from_python, problem, threads=2, **CIRCULAR),
        "besag from C": through_files(bench, from_c, problem),
        "besag, the command on `.npy` files": through_files(bench, from_command, problem),
        "scikit-image's Wiener filter": bench.python(peers.wiener, problem),
        "scikit-image's Richardson-Lucy": bench.python(peers.richardson_lucy, problem),
        "scico's total variation": bench.python(peers.total_variation_in_scico, problem, wanted),
    }
    return page.table(HEADER, rows(problem, contenders))


def textbook_solver(bench, problem):
    options = {"noise": NOISE, "sigma_x": 0.04, "p": 1.2, "T": 0.1, "outer": 20, "inner": 10}
    ours = {"solver": "mm", **CIRCULAR, **options}
    contenders = {
        "besag from Python": bench.python(from_python, problem, **ours),
        "besag from Python, two threads": bench.python(from_python, problem, threads=2, **ours),
        "PyTorch": bench.python(peers.textbook_in_pytorch, problem, **options),
    }
    return page.table(HEADER, rows(problem, contenders))


def unknown_borders(bench, picture, kernel):
    def lines(shape):
        truth, blurred = photographed(scenes.grey(picture), kernel, shape, NOISE)
        problem = Problem(truth, kernel, blurred)
        contenders = {
            f"{name(shape)}, {label}": bench.python(from_python, problem, prior="qggmrf", threads=n)
            for n, label in ((1, "one thread"), (2, "two threads"))
        }
        return rows(problem, contenders)

    header = ["Size", "Time", "Time over one thread's", *HEADER[3:]]
    return page.table(header, [line for shape in (SMALL, USUAL, LARGE) for line in lines(shape)])


def whole_command(bench, picture, kernel):
    paths = [bench.scratch / name for name in ("blurred.png", "kernel.npy", "sharp.png")]
    np.save(paths[1], kernel)

    def line(label, scene):
        Image.fromarray(photographed(scene, kernel, USUAL, 255 * NOISE)[1]).save(paths[0])
        inside = from_c(bench, *paths, prior="qggmrf")
        whole = from_command(bench, *paths, prior="qggmrf")
        parts = inside.details["decoding"], inside.seconds, inside.details["encoding"]
        times = map(page.duration, (*parts, whole.seconds))
        return [label, *times, page.ratio(whole.seconds / sum(parts)), page.size(whole.peak_bytes)]

    return page.table(
        ["PNG", "Decoding", "Solving", "Encoding", "Command", "Over their sum", "Peak memory"],
        [line("Grey", np.uint8(picture.mean(2))), line("Colour", picture)],
    )


def name(shape):
    return f"{shape[1]}x{shape[0]}"


def measure(bench):
    picture, picture_name = scenes.photograph(bench)
    kernel, kernel_name = scenes.kernel(bench)
    yield page.paragraph(
        f"""The picture is {picture_name}, in grey and single precision, cut or mirrored to size. It
        is blurred by {kernel_name}, with noise of {NOISE:.0%}. besag has `prior="qggmrf"`, and
        estimates the noise and the smoothing within the time. The peers are tuned against the
        truth, outside it. scico's ADMM stops as soon as it has besag's PSNR, or else at its best in
        20 iterations; building and compiling it are not timed. Versions:
        {page.versions("scikit-image", "scico", "jax", "torch")}."""
    )
    usual = circular(picture, kernel, USUAL)
    for problem in circular(picture, kernel, SMALL), usual, circular(picture, kernel, LARGE, usual):
        before = scenes.psnr(problem.blurred, problem.truth)
        yield f"### Circular blur, {name(problem.truth.shape)}, from {before:.2f} dB"
        yield fast_solver(bench, problem)
    yield f"### The textbook's algorithm, {name(USUAL)}"
    yield '`solver="mm"`: 20 surrogates with 10 gradient steps on each, in double precision.'
    yield textbook_solver(bench, usual)
    yield "### Unknown borders, from Python"
    yield unknown_borders(bench, picture, kernel)
    yield f"### The whole command on a {name(USUAL)} PNG, with unknown borders"
    yield whole_command(bench, picture, kernel)
