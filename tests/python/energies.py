"""Random discrete problems, with their energies worked out in NumPy."""

import itertools
from dataclasses import dataclass

import besag
import numpy as np

METHODS = ["auto", "expansion", "swap", "trws", "bp", "icm"]


def weighed(weights, costs):
    with np.errstate(invalid="ignore"):
        return np.where((weights == 0) | (costs == 0), 0, weights * costs)


@dataclass
class Problem:
    """Any pairwise energy as a list of edges, and the call that builds its model."""

    unary: np.ndarray
    edges: np.ndarray
    tables: np.ndarray
    weights: np.ndarray
    build: object

    def energies(self, labellings):
        rows = np.reshape(labellings, (-1, len(self.unary)))
        first, second = rows[:, self.edges[:, 0]], rows[:, self.edges[:, 1]]
        which = (np.arange(len(self.edges)),) if self.tables.ndim == 3 else ()
        pairs = weighed(self.weights, np.float64(self.tables[(*which, first, second)]))
        return self.unary[np.arange(len(self.unary)), rows].sum(1, float) + pairs.sum(1)

    def energy(self, labels):
        return self.energies(labels)[0]

    def minimum(self):
        nodes, labels = self.unary.shape
        return self.energies(np.indices([labels] * nodes).reshape(nodes, -1).T).min()

    def as_graph(self):
        return graph(self.unary, self.edges, self.tables, self.weights)


def graph(unary, edges, tables, weights=1):
    unary, edges, tables = np.asarray(unary), np.reshape(edges, (-1, 2)), np.asarray(tables)
    each = np.broadcast_to(weights, len(edges))
    return Problem(
        unary, edges, tables, each, lambda: besag.Model.graph(unary, edges, tables, weights)
    )


def grid(unary, table, weights):
    numbers = np.arange(unary[..., 0].size).reshape(unary.shape[:-1])
    edges, each = [], []
    for offset, weight in weights.items():
        ends = [
            numbers[
                tuple(
                    slice(max(0, -k), max(0, n - max(0, k)))
                    for k, n in zip(step, numbers.shape, strict=True)
                )
            ]
            for step in (offset, np.negative(offset))
        ]
        edges.append(np.stack(ends, -1).reshape(-1, 2))
        each.append(np.broadcast_to(weight, ends[0].shape).ravel())
    rows = unary.reshape(-1, unary.shape[-1])
    edges, each = np.concatenate(edges), np.concatenate(each)
    return Problem(rows, edges, table, each, lambda: besag.Model.grid(unary, table, weights))


def truncated(labels, power, cap=np.inf):
    index = np.arange(labels)
    return np.minimum(abs(index[:, None] - index) ** power, cap)


def costs(rng, kind, shape, highest=20):
    """Costs of at least 0: small, wide or huge whole numbers, reals, or reals of any size."""
    if kind == "real":
        return rng.random(shape) * highest
    if kind == "uneven":
        return rng.random(shape) * 10.0 ** rng.choice([-9, 0, 0, 0, 9], shape)
    return rng.integers(0, highest * {"small": 1, "wide": 10**4, "huge": 10**10}[kind], shape)


KINDS = ["small", "wide", "huge", "real", "uneven"]
OFFSETS = {
    2: [(0, 1), (1, 0), (1, 1), (1, -1), (0, -1), (-1, 0), (0, 2), (-2, 1)],
    3: [(0, 0, 1), (0, 1, 0), (1, 0, 0), (1, -1, 1), (0, 0, -1)],
}


def random_weights(rng, kind, shape, offsets, highest=10):
    return {
        k: costs(rng, kind, np.maximum(np.subtract(shape, np.abs(k)), 0), highest) for k in offsets
    }


def random_grid(rng, kind, shape, table, count=None):
    known = OFFSETS.get(len(shape), [(1,), (-2,), (3,)])
    chosen = rng.permutation(len(known))[: count or rng.integers(1, 5)]
    weights = random_weights(rng, kind, shape, [known[i] for i in chosen])
    return grid(costs(rng, kind, (*shape, len(table))), table, weights)


def picture(rng, shape, labels, table, weight=12, offsets=((0, 1), (1, 0))):
    """A noisy picture of a few flat regions."""
    coarse = rng.integers(0, labels, [n // 12 + 1 for n in shape])
    truth = coarse[np.ix_(*(np.arange(n) // 12 for n in shape))]
    seen = truth + rng.normal(0, 0.3 * labels, shape)
    unary = np.minimum(abs(seen[..., None] - np.arange(labels)) * 40 / labels, 25).astype(np.int32)
    return grid(unary, table, random_weights(rng, "small", shape, offsets, weight))


def all_pairs(nodes):
    return np.array(list(itertools.combinations(range(nodes), 2)), int).reshape(-1, 2)


def close(a, b):
    return a == b or abs(a - b) <= 1e-11 * max(abs(a), abs(b))


def check(problem, result, minimum=None):
    """Everything that a result claims, against the true minimum if that is known."""
    assert close(result.energy, problem.energy(result.labels))
    assert result.lower_bound <= result.energy
    assert (result.stop == "optimal") == (result.lower_bound == result.energy < np.inf)
    times, energies, bounds = zip(*result.history, strict=True)
    assert sorted(times) == list(times)
    assert sorted(energies, reverse=True) == list(energies)
    assert (energies[-1], bounds[-1]) == (result.energy, result.lower_bound)
    if minimum is not None:
        assert max(bounds) <= minimum or close(max(bounds), minimum)
        assert (result.stop == "infeasible") == (minimum == np.inf) == (result.energy == np.inf)
    return result
