"""Denoising, inpainting, photon counts in 3-D, and a large photograph."""

import besag
import numpy as np
import page
import scenes
from areas.deblurring import HEADER, SMALL, USUAL, Problem, name, photographed, rows
from peers import restoration as peers
from PIL import Image
from scipy import ndimage

TITLE = "Restoration"
NOISE, PHOTONS = 25 / 255, 100
STACK, PHOTOGRAPH, TEN_TIMES = (48, 144, 144), (4000, 6000), (1620, 2430)


def from_python(task, *arguments, **options):
    return lambda: getattr(besag, task)(*arguments, **options)


def from_command(bench, task, image, *flags):
    source, result = bench.scratch / "in.npy", bench.scratch / "out.npy"
    np.save(source, image)
    measured = bench.command(task, source, *flags, "-o", result)
    measured.result, measured.details = np.load(result), {}
    return measured


def ours(bench, task, *arguments, flags=(), **options):
    return {
        "besag from Python": bench.python(from_python, task, *arguments, **options),
        "besag from Python, two threads": bench.python(
            from_python, task, *arguments, threads=2, **options
        ),
        "besag, the command on `.npy` files": from_command(bench, task, arguments[0], *flags),
    }


def denoising(bench, truth, with_peers=True):
    noisy = np.float32(truth + np.random.default_rng(0).normal(0, NOISE, truth.shape))
    problem = Problem(truth, None, noisy, NOISE)
    contenders = ours(bench, "denoise", noisy)
    if with_peers:
        contenders["scikit-image's non-local means"] = bench.python(peers.non_local_means, problem)
        contenders["BM3D"] = bench.python(peers.bm3d, problem)
    return page.table(HEADER, rows(problem, contenders))


def inpainting(bench, truth, mask):
    damaged = truth * ~mask
    np.save(bench.scratch / "mask.npy", mask)
    contenders = ours(bench, "inpaint", damaged, mask, flags=["--mask", bench.scratch / "mask.npy"])
    contenders["scikit-image's biharmonic"] = bench.python(peers.biharmonic, damaged, mask)
    return page.table(HEADER, rows(Problem(truth, None, damaged), contenders))


def blobs(shape, kernel, smaller=None):
    """Bright bodies in a dim medium, counted in photons and scaled so that they are at 1."""
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(
        rng.standard_normal(np.add(shape, kernel.shape) - 1), (2.5, 5, 5)
    )
    scene = 0.05 + ndimage.gaussian_filter(0.9 * (field > field.std()), 0.7)
    counts = rng.poisson(PHOTONS * besag.blur(scene, kernel))
    truth = scene[tuple(np.s_[n // 2 : -(n // 2)] for n in kernel.shape)]
    return Problem(truth, np.float32(kernel), np.float32(counts / PHOTONS), smaller=smaller)


def photon_counts(bench):
    kernel = besag.kernel("gaussian", sigma=(3, 2, 2), shape=(17, 17, 17))
    problem = blobs(STACK, kernel, blobs((24, 48, 48), kernel))
    np.save(bench.scratch / "kernel.npy", kernel)
    flags = "--kernel", bench.scratch / "kernel.npy", "--noise-model", "poisson"
    contenders = ours(bench, "deblur", problem.blurred, kernel, noise_model="poisson", flags=flags)
    contenders["scikit-image's Richardson-Lucy"] = bench.python(
        peers.richardson_lucy_in_3d, problem
    )
    return page.table(HEADER, rows(problem, contenders))


def large_photograph(bench, picture, kernel):
    paths = [bench.scratch / name for name in ("blurred.ppm", "kernel.npy", "sharp.ppm")]
    truth, blurred = photographed(picture, kernel, PHOTOGRAPH, 2.55)
    Image.fromarray(blurred).save(paths[0])
    np.save(paths[1], kernel)
    flags = "--kernel", paths[1], "-o", paths[2], "--memory-limit", "1.8G"
    whole = bench.command("deblur", paths[0], *flags, threads=2)

    def cells(measured):
        results = blurred, np.array(Image.open(paths[2]))
        scores = (f"{scenes.psnr(x[::4], truth[::4], 255):.2f}" for x in results)
        return [page.duration(measured.seconds), page.size(measured.peak_bytes), *scores]

    header = ["Command, two threads", "Time", "Peak memory", "PSNR before, dB", "PSNR after, dB"]
    return page.table(header, [page.row("`deblur --memory-limit 1.8G`", whole, cells)])


def measure(bench):
    picture, picture_name = scenes.photograph(bench)
    kernel, kernel_name = scenes.kernel(bench)
    yield page.paragraph(
        f"""The picture is {picture_name}, cut or mirrored to size. besag has no settings, and
        estimates the noise within the time. The peers are told the noise and tuned against the
        truth, outside it. Versions: {page.versions("scikit-image", "bm3d")}."""
    )
    for shape in SMALL, USUAL, TEN_TIMES:
        yield f"### Denoising grey, {name(shape)}, noise 25/255"
        yield denoising(bench, scenes.grey(scenes.resized(picture, *shape)), shape != TEN_TIMES)
    yield "### Denoising colour, 384x256, noise 25/255"
    yield denoising(bench, np.float32(scenes.resized(picture, 256, 384) / 255))
    truth = scenes.grey(scenes.resized(picture, 256, 384))
    y, x = np.indices(truth.shape)
    masks = {
        "half the pixels at random": np.random.default_rng(0).random(truth.shape) < 0.5,
        "scratches three pixels wide": (x + 20 * np.sin(y / 30)) % 32 < 3,
    }
    for label, mask in masks.items():
        yield f"### Inpainting 384x256, {label}"
        yield inpainting(bench, truth, mask)
    yield f"### A stack of {'x'.join(map(str, STACK[::-1]))}, {PHOTONS} photons at the peak"
    yield photon_counts(bench)
    yield f"### A colour photograph of {name(PHOTOGRAPH)}, blurred by {kernel_name}"
    yield large_photograph(bench, picture, kernel)
