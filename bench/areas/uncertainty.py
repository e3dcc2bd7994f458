"""How often the truth lies within the posterior standard deviation."""

import besag
import numpy as np
import page
import scenes
from areas.deblurring import photographed
from PIL import Image

TITLE = "Uncertainty"
SHAPE, MOST_PICTURES = (160, 160), 8


def photographs(bench):
    if files := bench.files("photos")[:MOST_PICTURES]:
        pictures = [np.array(Image.open(path).convert("L")) for path in files]
        return pictures, f"the first {len(files)} of the data's photographs"
    from skimage import data

    pictures = [
        data.camera(),
        *(rgb.mean(2) for rgb in (data.astronaut(), data.coffee(), data.chelsea())),
    ]
    return pictures, "four photographs from scikit-image"


def coverage(pictures, kernel, noise, prior):
    scores = []
    for picture in pictures:
        truth, observed = photographed(np.float32(picture / 255), kernel, SHAPE, noise)
        error = abs(besag.deblur(observed, kernel, prior=prior) - truth)
        spread = besag.uncertainty(observed, kernel, prior=prior)
        scores.append(
            [
                np.mean(error < spread),
                np.mean(error < 1.96 * spread),
                np.corrcoef(error.ravel(), spread.ravel())[0, 1],
            ]
        )
    one, two, correlation = np.mean(scores, 0)
    return [f"{one:.0%}", f"{two:.0%}", f"{correlation:.2f}"]


def measure(bench):
    pictures, names = photographs(bench)
    kernel, kernel_name = scenes.kernel(bench)
    yield page.paragraph(
        f"""The middle {SHAPE[1]}x{SHAPE[0]} pixels of {names}, in grey, with no settings but the
        prior. The blur is {kernel_name}. Normal errors would lie within one standard deviation at
        68% of the pixels, and within 1.96 at 95%."""
    )
    problems = {"Blur, noise 1%": (kernel, 0.01), "Noise 10%": (np.ones((1, 1)), 0.1)}
    rows = [
        [label, prior, *coverage(pictures, *problem, prior)]
        for label, problem in problems.items()
        for prior in ("learned", "qggmrf")
    ]
    yield page.table(
        ["Problem", "Prior", "Within 1", "Within 1.96", "Correlation with the error"], rows
    )
