"""The peers of inference. Each function prepares a call, and returns it for timing."""

import numpy as np


def pgmax_bp(unary, table, iterations):
    """Sum-product on a four-connected grid, compiled beforehand."""
    import jax
    import jax.extend.backend
    import jax.lib

    if not hasattr(jax.lib, "xla_bridge"):  # PGMax asks for the back end under its old name
        jax.lib.xla_bridge = jax.extend.backend
    from pgmax import fgraph, fgroup, infer, vgroup

    height, width, labels = unary.shape
    sites = vgroup.NDVarArray(num_states=labels, shape=(height, width))
    names = [sites[y, x] for y in range(height) for x in range(width)]
    numbers = np.arange(height * width).reshape(height, width)
    ends = [(numbers[:, :-1], numbers[:, 1:]), (numbers[:-1], numbers[1:])]
    pairs = [
        [names[a], names[b]]
        for first, second in ends
        for a, b in zip(first.flat, second.flat, strict=True)
    ]
    graph = fgraph.FactorGraph(variable_groups=sites)
    graph.add_factors(fgroup.PairwiseFactorGroup(pairs, log_potential_matrix=-table))
    solver = infer.build_inferer(graph.bp_state, backend="bp")

    @jax.jit
    def solve(evidence):
        state = solver.run(
            solver.init(evidence_updates={sites: evidence}), num_iters=iterations, temperature=1.0
        )
        return infer.get_marginals(solver.get_beliefs(state))[sites]

    solve(-unary).block_until_ready()
    return lambda: np.asarray(solve(-unary))


def agrum_marginals(sizes, factors):
    """Shafer-Shenoy on one thread. It takes one table for each set of variables."""
    import pyagrum

    field, tables = pyagrum.MarkovRandomField(), {}
    for variable, size in enumerate(sizes):
        field.add(pyagrum.RangeVariable(f"v{variable}", "", 0, int(size) - 1))
    for scope, costs in factors:
        ordered = tuple(sorted(scope))
        tables[ordered] = tables.get(ordered, 0) + costs.transpose(np.argsort(scope))
    field.beginTopologyTransformation()
    for scope, costs in tables.items():
        tensor = pyagrum.Tensor()
        for variable in reversed(scope):
            tensor.add(field.variable(variable))
        field.addFactor(tensor.fillWith(np.exp(costs.min() - costs).ravel().tolist()))
    field.endTopologyTransformation()

    def run():
        engine = pyagrum.ShaferShenoyMRFInference(field)
        engine.setNumberOfThreads(1)
        engine.makeInference()
        return [engine.posterior(variable).toarray() for variable in range(len(sizes))]

    return run


def toulbar2_minimum(path, seconds):
    """From the file, with its default search. The labels are None if it found none."""
    import pytoulbar2

    def run():
        network = pytoulbar2.CFN(resolution=7)
        network.Read(str(path))
        solution = network.Solve(timeLimit=seconds)
        return solution and solution[0]

    return run


def numpy_gibbs(shape, weight, sweeps):
    """The Ising model, each colour of the chessboard in turn."""
    rng = np.random.default_rng(0)
    spins = np.zeros(np.add(shape, 2), np.int8)
    spins[1:-1, 1:-1] = 1
    chances = np.float32(1 / (1 + np.exp(-weight * np.arange(-4, 5))))

    def quarter(y, x):
        return spins[y : y + shape[0] - 1 : 2, x : x + shape[1] - 1 : 2]

    def run():
        for y, x in [(1, 1), (2, 2), (1, 2), (2, 1)] * sweeps:
            field = quarter(y - 1, x) + quarter(y + 1, x) + quarter(y, x - 1) + quarter(y, x + 1)
            quarter(y, x)[:] = (
                2 * (rng.random(field.shape, np.float32) < chances[field + 4]).view(np.int8) - 1
            )

    return run
