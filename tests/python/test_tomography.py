"""The example of tomography from few views."""

import re
import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_tomography_beats_back_projection(tmp_path, capsys):
    runpy.run_path(str(EXAMPLES / "tomography.py"))["main"](tmp_path / "out.png")
    plain, *priors = map(float, re.findall(r"([\d.]+) dB", capsys.readouterr().out))
    assert min(priors) > plain + 12
