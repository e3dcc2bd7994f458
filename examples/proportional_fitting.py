"""Shows IPF converging on a small joint distribution: proportional_fitting.py PICTURE.png."""

import sys

import besag
import numpy as np
from matplotlib.figure import Figure

SIZES, LOOP = [2, 2, 2, 2], [(0, 1), (1, 2), (2, 3), (3, 0)]


def joint(model):
    return besag.marginals(model, cliques=[range(len(SIZES))]).cliques[0].ravel()


def main(path):
    truth, rng = besag.Model(SIZES), np.random.default_rng(3)
    for pair in LOOP:
        truth.add_factor(pair, 1.5 * (1 - np.eye(2)) + rng.normal(0, 0.4, (2, 2)))
    wanted = besag.marginals(truth, cliques=LOOP).cliques

    figure = Figure((8, 2.6), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[2, 1])
    states = [f"{state:04b}" for state in range(16)]
    left.bar(states, joint(truth), color="0.85", label="true")
    for sweeps, marker in (1, "x"), (2, "+"), (20, "."):
        model, report = besag.fit(
            SIZES, LOOP, marginals=wanted, iterations=sweeps, return_report=True
        )
        left.plot(joint(model), marker, label=f"after sweep {report.iterations}")
    left.set_ylabel("probability")
    left.tick_params("x", rotation=90)
    left.legend(ncols=2, loc="upper center")
    right.semilogy(report.distances, ".-")
    right.set(xlabel="sweep", ylabel="error of the marginals")
    figure.savefig(path)


if __name__ == "__main__":
    main(sys.argv[1])
