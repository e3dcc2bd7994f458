"""The CUDA back end against the CPU. Without a GPU, only its refusal is tested."""

from concurrent.futures import ThreadPoolExecutor

import besag
import numpy as np
import pytest
from pictures import blobs, colour_photograph, photograph, shake
from scipy.ndimage import gaussian_filter


def why_not_cuda():
    try:
        besag.blur([[1.0]], [[1.0]], device="cuda")
    except (ValueError, RuntimeError) as error:
        return str(error)
    return None


REFUSAL = why_not_cuda()
on_gpu = pytest.mark.skipif(REFUSAL is not None, reason=str(REFUSAL))

CASES = {
    "grey": (photograph(300), shake(17)),
    "colour": (colour_photograph(), shake()),
    "prime sides": (photograph(200)[:131, :197], shake()[:, :12]),
    "volume": (blobs((20, 45, 38)), np.ones((5, 4, 3))),
    "signal": (photograph()[80], np.ones(7)),
    "narrow": (photograph()[:20, :1], np.ones((3, 1))),
    "one pixel": (np.ones((1, 1)), np.ones((1, 1))),
}
cases = pytest.mark.parametrize(("image", "kernel"), CASES.values(), ids=CASES)
boundaries = pytest.mark.parametrize("boundary", ["unknown", "circular"])


def on_both(function, *arguments, **options):
    return [function(*arguments, device=device, **options) for device in ("cpu", "cuda")]


@pytest.mark.skipif(REFUSAL is None, reason="there is a GPU")
def test_without_a_gpu_the_device_is_named():
    with pytest.raises((ValueError, RuntimeError), match=r"^device is cuda"):
        besag.deblur(photograph(), shake(), device="cuda")


@on_gpu
@cases
@boundaries
def test_blur_agrees_to_rounding(image, kernel, boundary):
    cpu, gpu = on_both(besag.blur, image, kernel, noise=0.01, boundary=boundary)
    np.testing.assert_allclose(gpu, cpu, rtol=0, atol=1e-12)


@on_gpu
@cases
@boundaries
def test_the_textbook_solver_agrees_to_rounding(image, kernel, boundary):
    observed = besag.blur(image, kernel, noise=0.01, boundary=boundary)
    options = {"solver": "mm", "outer": 3, "p": 1.2, "boundary": boundary, "return_report": True}
    (cpu, on_cpu), (gpu, on_cuda) = on_both(besag.deblur, observed, kernel, **options)
    np.testing.assert_allclose(gpu, cpu, rtol=0, atol=1e-10)
    np.testing.assert_allclose(on_cuda.energies, on_cpu.energies, rtol=1e-10)


@on_gpu
@cases
@boundaries
@pytest.mark.parametrize(
    "options",
    [
        {"prior": "qggmrf"},
        {"prior": "gaussian"},
        {"p": 1.3},
        {"p": 1.2, "q": 1.8},
        {"T": 1, "gap": 1e-7},
    ],
)
def test_the_fast_solver_finds_the_same_minimum(image, kernel, boundary, options):
    observed = besag.blur(image, kernel, noise=0.01, boundary=boundary)
    options = {**options, "boundary": boundary, "return_report": True}
    (cpu, on_cpu), (gpu, on_cuda) = on_both(besag.deblur, observed, kernel, **options)
    assert on_cuda.energies[-1] == pytest.approx(on_cpu.energies[-1], rel=options.get("gap", 1e-4))
    assert on_cuda.iterations <= 1.3 * on_cpu.iterations + 2
    assert np.sqrt(np.mean((gpu - cpu) ** 2)) < 1e-3


@on_gpu
@cases
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_learned_prior_has_the_same_cost_and_minimum(image, kernel, dtype):
    observed = besag.blur(image, kernel, noise=0.02)
    gap = 1e-6 if dtype == np.float64 else None  # a small gap takes double precision
    options = {"prior": "learned", "gap": gap, "return_report": True}
    (cpu, on_cpu), (gpu, on_cuda) = on_both(besag.deblur, observed, kernel, **options)
    np.testing.assert_allclose(on_cuda.energies[:3], on_cpu.energies[:3], rtol=1e-3, atol=1e-3)
    assert np.sqrt(np.mean((gpu - cpu) ** 2)) < 3e-3


@on_gpu
def test_the_learned_prior_agrees_across_its_bands_of_rows():
    noisy = besag.blur(np.tile(colour_photograph(), (9, 9, 1)), [[1]], noise=0.05)
    cpu, gpu = on_both(besag.denoise, noisy)
    assert np.abs(gpu - cpu).mean(axis=(1, 2)).max() < 3e-3


RNG = np.random.default_rng(0)
BLURRED = besag.blur(photograph(), shake(), noise=0.01)
COUNTS = RNG.poisson(50 * besag.blur(blobs((20, 45, 38)), np.ones((5, 3, 3))))
DATA_TERMS = {
    "clipped": lambda **on: besag.deblur(BLURRED.clip(0, 0.7), shake(), **on),
    "linear light": lambda **on: besag.deblur(BLURRED, shake(), linear_light=True, **on),
    "gaps": lambda **on: besag.inpaint(photograph(), blobs((160, 160)) > 0.5, prior="qggmrf", **on),
    "counts": lambda **on: (
        besag.deblur(COUNTS, np.ones((5, 3, 3)), noise_model="poisson", **on) / 50
    ),
    "denoiser": lambda **on: besag.deblur(
        BLURRED, shake(), prior=lambda x, _: gaussian_filter(x, 1), **on
    ),
    "uncertainty": lambda **on: besag.uncertainty(BLURRED, shake(), prior="gaussian", **on),
}


@on_gpu
@pytest.mark.parametrize("restore", DATA_TERMS.values(), ids=DATA_TERMS)
def test_every_kind_of_restoration_agrees(restore):
    cpu, gpu = on_both(restore)
    assert np.sqrt(np.mean((gpu - cpu) ** 2)) < 5e-3


@on_gpu
def test_concurrent_calls_give_the_same_bits():
    observed = besag.blur(photograph(300), shake(), noise=0.01)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: besag.deblur(observed, shake(), device="cuda"), range(8)))
    assert all(np.array_equal(result, results[0]) for result in results)
