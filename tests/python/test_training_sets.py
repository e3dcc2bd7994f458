"""The example that shows what a patch set learns."""

import runpy
from pathlib import Path

import numpy as np
from PIL import Image


def test_noise_is_drawn_where_noise_was_learned(tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/training_sets.py"))
    example["main"](tmp_path / "figure.png", crops=4)
    figure = np.float64(Image.open(tmp_path / "figure.png").convert("L"))
    panels = np.array_split(figure[len(figure) * 3 // 5 :], 4, axis=1)
    spline, noise, _, photographs = (abs(np.diff(panel, 2, axis=0)).mean() for panel in panels)
    assert spline < photographs < noise / 2
