"""The restorations that the study compares."""

from dataclasses import dataclass

import besag
import numpy as np
from besag import textbook
from scipy import ndimage

NOISE = 0.02
CROP = 128
GAUSSIAN = {"prior": "gaussian", "noise": NOISE, "sigma_x": 0.2}
QGGMRF = {"prior": "qggmrf", "noise": NOISE, "sigma_x": 0.2, "p": 1.2, "q": 2, "T": 0.1}
TEXTBOOK = {"solver": "mm", "outer": 20, "inner": 10}
RUNS = {
    "R1": GAUSSIAN | TEXTBOOK,
    "R2": QGGMRF | TEXTBOOK,
    "R3": QGGMRF | TEXTBOOK | {"sigma_x": 0.04},
    "R4": QGGMRF | TEXTBOOK | {"sigma_x": 1.0},
    "R5": QGGMRF | TEXTBOOK | {"T": 0.01},
    "R6": QGGMRF | TEXTBOOK | {"T": 1.0},
    "R7": QGGMRF | TEXTBOOK | {"p": 1.0},
    "R8": QGGMRF | TEXTBOOK | {"p": 1.6},
    "R9": QGGMRF | TEXTBOOK | {"outer": 200, "inner": 1},
    "R10": QGGMRF | TEXTBOOK | {"outer": 4, "inner": 50},
    "R1, fast": GAUSSIAN,
    "R2, fast": QGGMRF,
}


@dataclass
class Run:
    options: dict
    image: np.ndarray
    costs: np.ndarray
    seconds: float

    @property
    def evaluations(self):
        """How many gradients had been taken at each cost. The fast solver's start takes one."""
        counts = np.arange(len(self.costs))
        return counts * self.options["inner"] if "inner" in self.options else counts + 1


@dataclass
class Study:
    truth: np.ndarray
    kernel: np.ndarray
    observed: np.ndarray
    runs: dict[str, Run]
    lowest_costs: dict[str, float]  # for each prior
    edge: tuple[int, int]
    crop: tuple[slice, slice]

    def rmse(self, image):
        return float(np.sqrt(np.mean((image - self.truth) ** 2)))

    def last_weight_sums(self, name):
        """A run's last surrogate was built one outer iteration before its end."""
        options = RUNS[name]
        image = restore(self.observed, self.kernel, options | {"outer": options["outer"] - 1}).image
        return textbook.surrogate_weights(image, **{key: options[key] for key in QGGMRF}).sum(0)


def restore(observed, kernel, options):
    image, report = besag.deblur(
        observed, kernel, boundary="circular", return_report=True, **options
    )
    return Run(options, image, np.array(report.energies), report.seconds)


def strongest_edge(truth):
    """Where a row rises or falls most, away from the border, and a crop around it."""
    slope = abs(ndimage.gaussian_filter(truth, (3, 1.5), order=(0, 1)))
    margin = min(CROP, *truth.shape) // 4
    inside = slope[margin:-margin, margin:-margin]
    edge = tuple(int(at) + margin for at in np.unravel_index(inside.argmax(), inside.shape))

    def around(centre, side):
        start = max(0, min(centre - CROP // 2, side - CROP))
        return slice(start, min(start + CROP, side))

    return edge, tuple(map(around, edge, truth.shape))


def conduct(truth, kernel):
    observed = besag.blur(truth, kernel, noise=NOISE, boundary="circular")
    runs = {name: restore(observed, kernel, options) for name, options in RUNS.items()}
    lowest_costs = {
        model["prior"]: restore(observed, kernel, model | {"gap": 1e-11}).costs.min()
        for model in (GAUSSIAN, QGGMRF)
    }
    return Study(truth, kernel, observed, runs, lowest_costs, *strongest_edge(truth))
