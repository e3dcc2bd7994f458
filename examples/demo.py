"""Shakes a photograph that scikit-image ships, and deblurs it: demo.py COMMAND FOLDER."""

import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data, metrics

SIZE = 21


def camera_shake():
    """The track of one point of light while the hand wobbles."""
    t = np.linspace(0, 1, 2000)
    y, x = 6 * np.sin(5 * t) * (1 - t / 2), 15 * t + 3 * np.sin(9 * t)
    edges = np.arange(SIZE + 1) - SIZE / 2
    return np.histogram2d(y - y.mean(), x - x.mean(), [edges, edges])[0]


def run(*words):
    words = [str(word) for word in words]
    print("$", shlex.join(words), flush=True)
    start = time.perf_counter()
    subprocess.run(words, check=True)
    return time.perf_counter() - start


def main(command, folder):
    folder.mkdir(parents=True, exist_ok=True)
    sharp, before, after = (folder / f"{name}.png" for name in ("sharp", "before", "after"))
    kernel = folder / "shake.txt"
    photograph = np.uint8(25 + 0.8 * data.astronaut())  # with room for noise at both ends
    Image.fromarray(photograph).save(sharp)
    np.savetxt(kernel, camera_shake(), "%3d")

    run(command, "blur", sharp, "--kernel", kernel, "--noise", 1, "-o", before)
    seconds = run(command, "deblur", before, "--kernel", kernel, "-o", after)

    inside = slice(SIZE // 2, -(SIZE // 2))
    print(f"\nDeblurred in {seconds:.2f} s. Look at:")
    for path in before, after:
        pixels = np.array(Image.open(path))
        psnr = metrics.peak_signal_noise_ratio(photograph[inside, inside], pixels)
        print(f"  {path}  (PSNR {psnr:.1f} dB)")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
