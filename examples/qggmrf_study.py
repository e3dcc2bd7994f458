"""Blurs a picture, restores it with Gaussian and QGGMRF priors by majorization, and writes the
checks, pictures, plots and costs as one page.

It needs besag, Matplotlib and scikit-image, which brings SciPy and Pillow.
"""

import argparse
import sys
from pathlib import Path

from study import experiments, files, page


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "image", nargs="?", type=Path, help="a sharp picture; otherwise scikit-image's camera"
    )
    parser.add_argument(
        "kernel",
        nargs="?",
        type=Path,
        help="the blur, as a text matrix, .npy or a picture; otherwise a drawn camera shake",
    )
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("study.html"), help="default: %(default)s"
    )
    return parser.parse_args()


def main():
    given = arguments()
    truth, image_name = files.picture(given.image)
    kernel, kernel_name = files.kernel(given.kernel, truth.shape)
    with files.replacing(given.output, inputs=[given.image, given.kernel]) as draft:
        study = experiments.conduct(truth, kernel)
        draft.write(page.write(study, image_name, kernel_name))
    print(f"Wrote {files.shown(given.output)}")


if __name__ == "__main__":
    try:
        main()
    except (files.BadFile, MemoryError) as error:
        sys.exit(f"qggmrf_study: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
