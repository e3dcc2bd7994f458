"""Restoration on a GPU, beside PyTorch on the same card."""

import subprocess

import besag
import page
import scenes
from areas.deblurring import CIRCULAR, LARGE, NOISE, USUAL, circular, from_python, name
from peers import deblurring as peers

TITLE = "Restoration on a GPU"
HUGE = (4000, 6000)
TEXTBOOK = {"noise": NOISE, "sigma_x": 0.04, "p": 1.2, "T": 0.1, "outer": 20, "inner": 10}


def warmed(prepare, *arguments, **options):
    """Starting CUDA is not timed."""
    prepared = prepare(*arguments, **options)
    (prepared[0] if isinstance(prepared, tuple) else prepared)()
    return prepared


def compare(bench, problem):
    sample = problem.sample
    wanted = scenes.psnr(besag.deblur(sample.blurred, sample.kernel, **CIRCULAR), sample.truth)
    learned = {"prior": "learned", "boundary": "circular"}

    def on_gpu(prepare, *arguments, **options):
        return bench.python(
            warmed, prepare, problem, *arguments, threads=2, device="cuda", **options
        )

    contenders = {
        "QGGMRF": on_gpu(from_python, **CIRCULAR),
        "QGGMRF on two cores": bench.python(from_python, problem, threads=2, **CIRCULAR),
        "PyTorch's total variation": on_gpu(peers.total_variation_in_pytorch, wanted),
        "Learned prior": on_gpu(from_python, **learned),
        "Learned prior on two cores": bench.python(from_python, problem, threads=2, **learned),
        "Textbook algorithm": on_gpu(from_python, solver="mm", **CIRCULAR, **TEXTBOOK),
        "Textbook algorithm in PyTorch": on_gpu(peers.textbook_in_pytorch, **TEXTBOOK),
    }

    def cells(measured):
        return [
            page.duration(measured.seconds),
            f"{scenes.psnr(measured.result, problem.truth):.2f}",
        ]

    for label, measured in contenders.items():
        settings = "".join(f", {key} = {value}" for key, value in measured.details.items())
        yield [name(problem.truth.shape), *page.row(label + settings, measured, cells)]


def measure(bench):
    try:
        besag.blur([[1.0]], [[1.0]], device="cuda")
    except (ValueError, RuntimeError) as error:
        print(f"Not measured: {error}\n")
        return
    card = subprocess.check_output(
        ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"], text=True
    )
    picture, picture_name = scenes.photograph(bench)
    kernel, kernel_name = scenes.kernel(bench)
    yield page.paragraph(
        f"""The card is an {card.splitlines()[0]}. The picture is {picture_name}, in grey, blurred
        circularly by {kernel_name}, with noise of {NOISE:.0%}. Each time runs from a NumPy array to
        a NumPy array. besag estimates its settings within it. PyTorch's ADMM is tuned against the
        truth beforehand, and stops as soon as it has QGGMRF's PSNR.
        Version: {page.versions("torch")}."""
    )
    usual = circular(picture, kernel, USUAL)
    problems = (
        usual,
        circular(picture, kernel, LARGE, usual),
        circular(picture, kernel, HUGE, usual),
    )
    rows = [row for problem in problems for row in compare(bench, problem)]
    yield page.table(["Size", "Method", "Time", "PSNR, dB"], rows)
