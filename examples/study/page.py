"""The study as HTML. Whatever the words say of a result is worked out from that result."""

import re
from html import escape

import besag
import numpy as np
from besag import textbook

from . import checks, figures
from .experiments import GAUSSIAN, NOISE, QGGMRF

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: white;
       max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc }
p { max-width: 50rem; overflow-wrap: anywhere }
.row { display: grid; gap: 1rem; margin: 1rem 0; grid-template-columns: repeat(var(--n), 1fr) }
figure { margin: 0 }
img { width: 100%; display: block }
.enlarged img { image-rendering: pixelated }
figcaption { font-size: 0.9rem; color: #444; margin-top: 0.25rem }
.table { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 0.25rem 0.9rem; border-bottom: 1px solid #ddd; text-align: left }
th:nth-child(n+3), td:nth-child(n+3) { text-align: right; white-space: nowrap }
@media (max-width: 40rem) { .row { grid-template-columns: 1fr } }
"""
SYMBOLS = {
    "sigma_x": "&sigma;<sub>x</sub>",
    "p": "<i>p</i>",
    "T": "<i>T</i>",
    "outer": "<i>K</i>",
    "inner": "<i>M</i>",
}
WEIGHT = "<i>b&#771;</i>"


def _row(columns, captioned, enlarged=False):
    cells = "".join(
        f'<figure><img src="{url}" alt="{re.sub("<.*?>", "", caption)}">'
        f"<figcaption>{caption}</figcaption></figure>\n"
        for caption, url in captioned.items()
    )
    return f'<div class="row{" enlarged" * enlarged}" style="--n: {columns}">\n{cells}</div>'


def _table(header, rows):
    def line(tag, cells):
        return f"<tr>{''.join(f'<{tag}>{cell}</{tag}>' for cell in cells)}</tr>\n"

    body = line("th", header) + "".join(line("td", row) for row in rows)
    return f'<div class="table"><table>\n{body}</table></div>'


def _settings(options, names=SYMBOLS):
    return ", ".join(f"{SYMBOLS[n]}&nbsp;=&nbsp;{options[n]:g}" for n in names if n in options)


def _size(array):
    return f"{array.shape[1]}&times;{array.shape[0]}"


def problem(study, image_name, kernel_name):
    return f"""<h1>Deblurring with a QGGMRF prior</h1>
<p>The truth is <b>{escape(image_name)}</b>, {_size(study.truth)}, in grey from 0 to 1. The
observation <i>y</i> is its circular convolution <i>A</i> with <b>{escape(kernel_name)}</b>,
{_size(study.kernel)}, plus Gaussian noise of &sigma;<sub>w</sub> = {NOISE}, unclipped. Each of R1
to R10 starts at <i>y</i> and lowers the cost</p>
<p><i>f</i>(<i>x</i>) = &Vert;<i>y</i> &minus; <i>Ax</i>&Vert;&sup2; / 2&sigma;<sub>w</sub>&sup2; +
&sum; <i>b<sub>sr</sub></i> &rho;(<i>x<sub>s</sub></i> &minus; <i>x<sub>r</sub></i>),</p>
<p>whose sum is over pairs of 8-neighbours. It builds <i>K</i> quadratic surrogates, and takes
<i>M</i> gradient steps on each. The baseline QGGMRF has {_settings(QGGMRF)} and <i>q</i> = 2. The
experiments are those of Charles Bouman's laboratory on QGGMRF restoration; besag
{besag.__version__} ran them.</p>"""


def priors():
    gaussian, qggmrf = (textbook.influence(0.3, **model) for model in (GAUSSIAN, QGGMRF))
    above = "No surrogate dips" if figures.least_clearance() > -1e-12 else "A surrogate dips"
    plots = {
        "The influence functions": figures.influences(),
        "The potential, and surrogates raised to touch it": figures.surrogates(),
    }
    return f"""<h2>The priors and their surrogates</h2>
{_row(2, plots)}
<p>The Gaussian's pull is proportional to the difference, so it is greatest on an edge: across a
step of 0.3 it is {gaussian:.1f}. The QGGMRF pulls harder than that prior on small differences,
which are mostly noise, but levels off, and has only {qggmrf:.1f} on the same step.</p>
<p>A symmetric surrogate touches the potential at both of its marks. The one with the greatest
curvature, &rho;&Prime;(0), touches once and climbs sooner, so its steps are shorter. {above}
below the potential on this range.</p>"""


def verification(study):
    error, largest = checks.gradient_error(study.kernel)
    slack = checks.smallest_slack(study.kernel)
    distance = checks.gaussian_distance(study.observed, study.kernel)
    rows = [
        (
            "Gradient error",
            f"The largest, against central differences of the surrogate on a random image, where "
            f"the gradient reaches {largest:,.0f}",
            error,
            error < 1e-9 * largest,
        ),
        (
            "Majorization slack",
            f"The least by which the surrogate exceeds the cost, over {checks.TRIALS:,} random "
            f"pairs of images; it must not be negative",
            slack,
            slack >= 0,
        ),
        (
            "Distance from the Gaussian solution",
            f"The largest at any pixel, between {checks.GAUSSIAN_STEPS:,} gradient steps and the "
            f"normal equations solved to rounding with SciPy; it should be under 1/255",
            distance,
            distance < 1 / 255,
        ),
    ]
    cells = [(*words, f"{value:.2e}", "yes" if holds else "no") for *words, value, holds in rows]
    return f"<h2>Three checks</h2>\n{_table(['Check', 'Method', 'Value', 'Holds'], cells)}"


def restorations(study):
    images = {
        "Truth": study.truth,
        "Observation": study.observed,
        "R1, Gaussian": study.runs["R1"].image,
        "R2, QGGMRF": study.runs["R2"].image,
    }
    wholes = {name: figures.picture(image) for name, image in images.items()}
    crops = {name: figures.picture(image[study.crop]) for name, image in images.items()}
    rows, columns = study.crop
    profile = f"Row {study.edge[0]}, which crosses the edge at column {study.edge[1]}"
    return f"""<h2>Restorations</h2>
<p>In every picture of the scene, 0 is black and 1 white.</p>
{_row(2, wholes)}
<p>The {_size(study.truth[study.crop])} crop lies around the strongest edge: rows {rows.start} to
{rows.stop - 1} and columns {columns.start} to {columns.stop - 1}, counted from 0.</p>
{_row(4, crops, enlarged=True)}
{_row(1, {profile: figures.edge_profile(study)})}"""


def parameters(study):
    changed = {"R3": "sigma_x", "R5": "T", "R7": "p", "R4": "sigma_x", "R6": "T", "R8": "p"}
    crops = {}
    for name, option in changed.items():
        run = study.runs[name]
        caption = f"{name}: {_settings(run.options, [option])}; RMSE {study.rmse(run.image):.4f}"
        crops[caption] = figures.picture(run.image[study.crop])
    return f"""<h2>One parameter at a time</h2>
<p>&sigma;<sub>x</sub> sets how much is smoothed, <i>T</i>&sigma;<sub>x</sub> the difference at
which an edge begins, and <i>p</i> how the price of an edge grows. Each is first lowered from the
baseline, and then raised. The RMSE is that of the whole picture.</p>
{_row(3, crops, enlarged=True)}"""


def weights(study):
    pictures = {}
    for name in "R2", "R3":
        sums = study.last_weight_sums(name)
        black, white = np.percentile(sums, [0.5, 99.5])
        caption = f"{name}, from {black:,.1f} (black) to {white:,.1f} (white)"
        pictures[caption] = figures.picture((sums - black) / (white - black))
    return f"""<h2>The surrogate's weights</h2>
<p>Each pixel's sum of {WEIGHT} over its neighbours, in the last surrogate of a run. Where the sum
is low the prior has let go: at edges, and at any noise that it takes for them. Beside the baseline
is R3, whose stronger prior leaves less noise.</p>
{_row(2, pictures)}"""


def convergence(study):
    changes = np.diff(study.runs["R2"].costs)
    rises = [f"{changes[k]:.3g} at iteration {k + 1}" for k in np.flatnonzero(changes >= 0)]
    verdict = (
        f"The cost of R2 rose by {', '.join(rises)}."
        if rises
        else f"The cost of R2 fell at all {len(changes)} outer iterations, "
        f"by {-changes.max():,.3g} or more."
    )
    plots = {
        "The two priors": figures.convergence(study, ["R1", "R2", "R1, fast", "R2, fast"]),
        "A new surrogate every 10 steps (R2), every step (R9), and every 50 (R10)": (
            figures.convergence(study, ["R2", "R9", "R10", "R2, fast"])
        ),
    }
    return f"""<h2>Convergence</h2>
{_row(2, plots)}
<p>{verdict} The dashed lines are besag's default solver on the same costs: preconditioned conjugate
gradients from a Wiener filter, to its default tolerance. <i>f</i><sub>min</sub> is where a long run
of it ends: {study.lowest_costs["gaussian"]:,.2f} for the Gaussian prior, and
{study.lowest_costs["qggmrf"]:,.2f} for the baseline QGGMRF.</p>"""


def summary(study):
    errors = {name: study.rmse(run.image) for name, run in study.runs.items()}
    rows = [
        (
            name,
            f"{'Gaussian' if run.options['prior'] == 'gaussian' else 'QGGMRF'}, "
            + _settings(run.options),
            run.evaluations[-1],
            f"{run.costs[-1]:,.1f}",
            f"{errors[name]:.4f}",
            f"{1000 * run.seconds:,.0f} ms",
        )
        for name, run in study.runs.items()
    ]
    best, start = min(errors, key=errors.get), study.rmse(study.observed)
    worse = (
        " The baseline ends further from the truth than it began: its prior is too weak to hold "
        "back the noise."
    )
    return f"""<h2>All runs</h2>
{_table(["Run", "Settings", "Gradients", "Final cost", "RMSE", "Time"], rows)}
<p>Costs can be compared only between runs with the same prior. The observation has an RMSE of
{start:.4f}, and {best} has the lowest,
{errors[best]:.4f}.{worse * (errors["R2"] > start)}</p>"""


def write(study, image_name, kernel_name):
    sections = [
        problem(study, image_name, kernel_name),
        priors(),
        *(part(study) for part in (verification, restorations, parameters, weights)),
        convergence(study),
        summary(study),
    ]
    body = "\n".join(sections)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>QGGMRF study of {escape(image_name)}</title>
<style>{STYLE}</style>
{body}
</html>
"""
