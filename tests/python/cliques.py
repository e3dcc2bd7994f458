"""Random models of factors, with everything about them worked out by enumeration."""

import itertools
from dataclasses import dataclass
from functools import cached_property

import besag
import numpy as np


@dataclass
class Factors:
    sizes: list
    factors: list

    @cached_property
    def model(self):
        model = besag.Model(self.sizes)
        for scope, table in self.factors:
            model.add_factor(list(scope), table)
        return model

    @cached_property
    def energies(self):
        """An axis for each variable."""
        total, labels = np.zeros(self.sizes), np.indices(self.sizes, sparse=True)
        for scope, table in self.factors:
            total = total + np.asarray(table)[tuple(labels[v] for v in scope)]
        return total

    @cached_property
    def log_z(self):
        least = self.energies.min()
        return -least if least == np.inf else np.log(np.exp(least - self.energies).sum()) - least

    @cached_property
    def joint(self):
        weights = np.exp(self.energies.min() - self.energies)
        return weights / weights.sum()

    def marginal(self, scope):
        return np.einsum(self.joint, range(len(self.sizes)), list(scope))

    @cached_property
    def probabilities(self):
        most = max(self.sizes)
        return np.array(
            [np.pad(self.marginal([v]), (0, most - n)) for v, n in enumerate(self.sizes)]
        )


def table(rng, shape, strength=1, zeros=0):
    return np.where(rng.random(shape) < zeros, np.inf, strength * rng.standard_normal(shape))


def with_tables(rng, sizes, scopes, **kind):
    sizes = [int(n) for n in sizes]
    return Factors(sizes, [(tuple(s), table(rng, [sizes[v] for v in s], **kind)) for s in scopes])


def loopy(rng, variables=7, count=10, **kind):
    """Scopes may be unsorted, empty or repeated; a variable may have one label or no factor."""
    scopes = [
        rng.permutation(variables)[: rng.choice([0, 1, 2, 2, 2, 3, 3, 4])] for _ in range(count)
    ]
    return with_tables(rng, rng.choice([1, 2, 2, 3, 4], variables), scopes, **kind)


def tree(rng, variables=8, **kind):
    names, scopes, used = rng.permutation(variables), [], 1
    while used < variables:
        fresh = range(used, min(used + rng.integers(1, 3), variables))
        scopes.append(rng.permutation(names[[rng.integers(used), *fresh]]))
        used += len(fresh)
    scopes += [scopes[0][::-1], *([v] for v in names[:3])]
    return with_tables(rng, rng.integers(2, 4, variables), scopes, **kind)


def complete(rng, variables, labels=2, **kind):
    scopes = [*itertools.combinations(range(variables), 2), *([v] for v in range(variables))]
    return with_tables(rng, [labels] * variables, scopes, **kind)


def tangle(rng, variables, count, labels=2, **kind):
    """Random triples: too many variables to enumerate, and wide."""
    scopes = [rng.choice(variables, 3, replace=False) for _ in range(count)]
    return with_tables(rng, [labels] * variables, scopes, **kind)


def pigeons(count):
    """Infeasible, though no single clique shows it: more variables than labels, all different."""
    differ = np.where(np.eye(count - 1), np.inf, 0)
    return Factors(
        [count - 1] * count, [(pair, differ) for pair in itertools.combinations(range(count), 2)]
    )
