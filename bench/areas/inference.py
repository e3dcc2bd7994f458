"""Exact marginals, higher-order minima, belief propagation and Gibbs sampling."""

import besag
import numpy as np
import page
from peers import inference as peers

TITLE = "Inference"
SEARCH_SECONDS, SWEEPS = 5, 50

# Of the UAI competitions. pyAgrum runs out of memory on the wider ones.
NARROW = ["Promedus_24", "CSP_12", "Pedigree_11", "Segmentation_11"]
WIDE = ["linkage_16", "ObjectDetection_74", "Grids_15"]


def glass(side):
    rng = np.random.default_rng(0)
    weights = {
        (0, 1): rng.uniform(-4, 4, (side, side - 1)),
        (1, 0): rng.uniform(-4, 4, (side - 1, side)),
    }
    return besag.Model.grid(rng.random((side, side, 2)), besag.potts(), weights)


def models(bench):
    """Each one's name, a file with its evidence folded in, and whether it is narrow."""
    found = {path.stem: path for path in bench.files("uai") if path.suffix == ".uai"}
    known = {
        name: besag.Model.read(found[name], f"{found[name]}.evid")
        for name in NARROW + WIDE
        if name in found
    }
    for name, model in (known or {f"{n} x {n} spin glass": glass(n) for n in (12, 20)}).items():
        path = bench.scratch / f"{name}.uai"
        model.write(path)
        yield name, path, name in NARROW or name.startswith("12")


def marginals_of(path):
    model = besag.Model.read(path)
    return lambda: besag.marginals(model, method="exact").probabilities


def agrum_marginals_of(path):
    model = besag.Model.read(path)
    return peers.agrum_marginals(model.cardinalities, model.factors())


def minimum_of(path):
    return lambda: besag.minimize(besag.Model.read(path), seconds=SEARCH_SECONDS)


def against(ours, theirs):
    return [page.duration(theirs.seconds), page.ratio(theirs.seconds / ours.seconds)]


def exact_row(bench, name, path, narrow):
    ours, in_c = bench.python(marginals_of, path), bench.program("marginals", path, "method=exact")
    command = bench.command("marginals", path, "-o", bench.scratch / "result.MAR")
    row = [
        name,
        *(page.duration(each.seconds) for each in (in_c, command, ours)),
        page.size(in_c.peak_bytes),
    ]
    if not narrow:
        return row
    theirs = bench.python(agrum_marginals_of, path)
    for mine, other in zip(ours.result, theirs.result or ours.result, strict=True):
        assert np.allclose(mine[: len(other)], other, atol=1e-6), f"{name}: the marginals differ"
    return row + page.row("", theirs, lambda theirs: against(ours, theirs))[1:]


def minimum_row(bench, name, path):
    ours = bench.python(minimum_of, path)

    def cells(theirs):
        if theirs.result is None:
            return [f"over {SEARCH_SECONDS} s", "", "no labelling"]
        excess = besag.Model.read(path).energy(theirs.result) - ours.result.energy
        times = (
            against(ours, theirs)
            if theirs.seconds < SEARCH_SECONDS
            else [f"over {SEARCH_SECONDS} s", ""]
        )
        return [*times, f"{round(excess, 3) + 0:g}"]

    theirs = bench.python(peers.toulbar2_minimum, path, SEARCH_SECONDS)
    return [name, page.duration(ours.seconds), ours.result.stop, *page.row("", theirs, cells)[1:]]


def grid(side, labels):
    rng = np.random.default_rng(0)
    return rng.random((side, side, labels), np.float32), rng.random((labels, labels), np.float32)


def beliefs(side, labels, sweeps):
    unary, table = grid(side, labels)
    return lambda: besag.marginals(
        besag.Model.grid(unary, table), method="bp", iterations=sweeps, tolerance=1e-300
    )


def belief_row(bench, labels):
    ours = bench.python(beliefs, 96, labels, SWEEPS)
    ours.seconds *= SWEEPS / ours.result.iterations  # it stops if nothing changes at all

    def cells(theirs):
        difference = abs(theirs.result - ours.result.probabilities).max()
        return [*against(ours, theirs), f"{difference:.0e}"]

    theirs = bench.python(peers.pgmax_bp, *grid(96, labels), SWEEPS)
    return [labels, page.duration(ours.seconds), *page.row("", theirs, cells)[1:]]


def ising(side, sweeps):
    model = besag.Model.grid(np.zeros((side, side, 2), np.float32), besag.potts())
    return lambda: besag.sample(model, 1, burn_in=sweeps - 1, thin=1).mean()


def large_beliefs(side):
    model = besag.Model.grid(*grid(side, 4))
    return lambda: besag.marginals(model, method="bp", iterations=10, tolerance=1e-300).log_z


def scaling_row(bench, label, *call):
    one, two = (bench.python(*call, threads=count) for count in (1, 2))
    speed = two.missing or page.ratio(one.seconds / two.seconds)
    return [label, page.duration(one.seconds), speed, page.size(one.peak_bytes)]


def measure(bench):
    files = list(models(bench))
    yield page.paragraph(
        f"""Each time is on one thread unless it says otherwise. The peers are
        {page.versions("pyagrum", "pytoulbar2", "pgmax", "jax", "numpy")}. Exact marginals include
        the search for an order, and the command also reads and writes its files."""
    )
    header = [
        "Exact marginals",
        "C",
        "Command",
        "Python",
        "Memory",
        "pyAgrum",
        "Time over Python's",
    ]
    yield page.table(header, [exact_row(bench, *each) for each in files])
    yield page.paragraph(
        f"Both start from the file, and get {SEARCH_SECONDS} s to prove the least energy."
    )
    header = [
        "Least energy",
        "besag",
        "Stop",
        "toulbar2",
        "Time over besag's",
        "Energy less besag's",
    ]
    yield page.table(header, [minimum_row(bench, name, path) for name, path, _ in files])
    yield page.paragraph(
        f"""Belief propagation makes {SWEEPS} sweeps of a 96 x 96 grid with a full table. besag's
        time includes building the model, and PGMax's includes neither that nor compiling."""
    )
    header = ["Labels", "besag", "PGMax", "Time over besag's", "Largest difference"]
    yield page.table(header, [belief_row(bench, labels) for labels in (2, 8)])
    ours, theirs = (
        bench.python(ising, 512, 400),
        bench.python(peers.numpy_gibbs, (512, 512), 1, 400),
    )
    yield page.paragraph(
        f"""400 Gibbs sweeps of a 512 x 512 Ising model take {page.duration(ours.seconds)}. NumPy,
        on strided quarters of the grid and with a table of chances, takes
        {page.duration(theirs.seconds)}, or {page.ratio(theirs.seconds / ours.seconds)} times as
        long."""
    )
    rows = [
        scaling_row(bench, "100 Gibbs sweeps, 2048 x 2048, 2 labels", ising, 2048, 100),
        scaling_row(bench, "10 sweeps of beliefs, 1024 x 1024, 4 labels", large_beliefs, 1024),
        scaling_row(bench, f"Exact marginals, {files[-1][0]}", marginals_of, files[-1][1]),
    ]
    yield page.table(["Large problem", "Time", "Speed on two threads", "Memory"], rows)
