"""Other ways to undo a circular blur, for Bench.python. Each is tuned against the truth, on
`problem.sample`, before it is timed."""

import itertools

import numpy as np
from scenes import psnr


def _centred(kernel, shape):
    """The kernel in an image of this shape, with its centre at the origin."""
    padded = np.pad(kernel, [(0, n - k) for n, k in zip(shape, kernel.shape, strict=True)])
    return np.roll(padded, [-(k // 2) for k in kernel.shape], (0, 1))


def tuned(restore, problem, candidates):
    """Takes candidates in order for as long as they improve."""
    best, score = None, -np.inf
    for value in candidates:
        if (now := psnr(restore(problem.sample, value), problem.sample.truth)) <= score:
            break
        best, score = value, now
    return lambda: restore(problem, best), best


def wiener(problem):
    from skimage import restoration

    def restore(case, balance):
        return restoration.wiener(case.blurred, case.kernel, balance)

    run, balance = tuned(restore, problem, 2.0 ** np.arange(-12, 3, 0.5))
    return run, {"balance": f"{balance:.2g}"}


def richardson_lucy(problem):
    from skimage import restoration

    def restore(case, iterations):
        # It takes the outside to be black, so it is given the wrapped margins.
        margin = 2 * max(case.kernel.shape)
        padded = np.pad(case.blurred.clip(1e-3), margin, "wrap")
        sharp = restoration.richardson_lucy(padded, case.kernel, iterations)
        return sharp[margin:-margin, margin:-margin]

    run, iterations = tuned(restore, problem, [3, 5, 7, 10, 14, 20, 28, 40, 56, 80])
    return run, {"iterations": iterations}


def textbook_in_pytorch(problem, noise, sigma_x, p, T, outer, inner, device="cpu"):
    """Majorization-minimization for q = 2, with each pair counted once and A'A as one filter."""
    import torch

    kernel = torch.from_numpy(np.float64(_centred(problem.kernel, problem.blurred.shape))).to(
        device
    )
    everything, head, tail = np.s_[:], np.s_[:-1], np.s_[1:]
    pairs = [
        ((everything, head), (everything, tail), 1 / 6),
        ((head, everything), (tail, everything), 1 / 6),
        ((head, head), (tail, tail), 1 / 12),
        ((head, tail), (tail, head), 1 / 12),
    ]

    def majorize(x):
        weights, sums = [], torch.zeros_like(x)
        for s, r, b in pairs:
            u = ((x[s] - x[r]).abs_() / (T * sigma_x)).pow_(2 - p)
            weights.append(b * T ** (p - 2) / (2 * sigma_x**2) * (2 / p + u) / (1 + u) ** 2)
            sums[s].add_(weights[-1])
            sums[r].add_(weights[-1])
        return weights, 1 / (noise**-2 + 4 * sums.max().item())

    def run():
        y = torch.from_numpy(problem.blurred).to(device).double()
        transfer = torch.fft.rfft2(kernel)
        normal = transfer * transfer.conj() / noise**2
        back_projected = torch.fft.irfft2(torch.fft.rfft2(y) * transfer.conj(), y.shape) / noise**2
        x = y.clone()
        for _ in range(outer):
            weights, step = majorize(x)
            for _ in range(inner):
                gradient = torch.fft.irfft2(torch.fft.rfft2(x).mul_(normal), y.shape)
                gradient.sub_(back_projected)
                for (s, r, _), weight in zip(pairs, weights, strict=True):
                    pull = (x[s] - x[r]).mul_(weight)
                    gradient[s].add_(pull, alpha=2)
                    gradient[r].sub_(pull, alpha=2)
                x.sub_(gradient, alpha=step)
        return x.float().cpu().numpy()

    return run


def _admm(case, weight, penalty):
    """scico's over-relaxed ADMM for isotropic total variation, with its exact Fourier step and the
    whole iteration compiled. Returns a generator function of the iterates."""
    import jax
    from scico import functional, linop, loss
    from scico.optimize import admm

    y = jax.numpy.array(case.blurred)
    blur = linop.CircularConvolve(jax.numpy.array(_centred(case.kernel, y.shape)), y.shape)
    solver = admm.ADMM(
        f=loss.SquaredL2Loss(y=y, A=blur),
        g_list=[weight * functional.L21Norm()],
        C_list=[linop.FiniteDifference(y.shape, circular=True)],
        rho_list=[penalty],
        alpha=1.8,
        x0=y,
        subproblem_solver=admm.CircularConvolveSolver(),
    )
    start = y, solver.z_list, solver.u_list

    @jax.jit
    def step(*state):
        solver.x, solver.z_list, solver.u_list = state
        solver.step()
        return solver.x, solver.z_list, solver.u_list

    def iterates():
        state = start
        while True:
            state = step(*state)
            yield state[0]

    return iterates


def _soonest(admm, problem, wanted_psnr, most_iterations=20):
    """The iterations, weight and penalty that reach `wanted_psnr` on the sample soonest, or else
    come nearest."""
    trials = []
    for share, stiffness in itertools.product([0.075, 0.1, 0.13], [7, 15]):
        weight = share * problem.noise
        iterates = admm(problem.sample, weight, stiffness * weight)
        for count, x in enumerate(itertools.islice(iterates(), most_iterations), 1):
            shortfall = max(
                0,
                wanted_psnr
                - psnr(x.cpu().numpy() if hasattr(x, "cpu") else x, problem.sample.truth),
            )
            trials.append((shortfall, count, weight, stiffness * weight))
            if shortfall == 0:
                most_iterations = count
                break
    return min(trials)[1:]


def total_variation_in_pytorch(problem, wanted_psnr, device):
    """The same ADMM as scico's. The spectra of the kernel and the differences are not timed."""
    import torch
    from torch.fft import irfft2, rfft2

    def admm(case, weight, penalty):
        shape = case.blurred.shape
        stencils = case.kernel, np.float32([[0, -1, 0], [-1, 4, -1], [0, -1, 0]])
        blur, laplacian = (rfft2(torch.from_numpy(_centred(s, shape)).to(device)) for s in stencils)
        inverse = 1 / (blur.abs() ** 2 + penalty * laplacian.real)

        def iterates():
            x = torch.from_numpy(case.blurred).to(device)
            back_projected = rfft2(x) * blur.conj()
            z = torch.stack([x.roll(-1, 0) - x, x.roll(-1, 1) - x])
            u = torch.zeros_like(z)
            while True:
                down, across = z - u
                pull = down.roll(1, 0) - down + across.roll(1, 1) - across
                x = irfft2((back_projected + penalty * rfft2(pull)) * inverse, shape)
                yield x
                u += z.lerp(torch.stack([x.roll(-1, 0) - x, x.roll(-1, 1) - x]), 1.8)
                z = u * (1 - weight / penalty / u[0].hypot(u[1]).clamp_(1e-12)).clamp_(0)
                u -= z

        return iterates

    iterations, weight, penalty = _soonest(admm, problem, wanted_psnr)
    iterates = admm(problem, weight, penalty)

    def run():
        return next(itertools.islice(iterates(), iterations - 1, None)).cpu().numpy()

    return run, {"iterations": iterations}


def total_variation_in_scico(problem, wanted_psnr):
    """Neither building the solver nor compiling it is timed."""
    iterations, weight, penalty = _soonest(_admm, problem, wanted_psnr)
    iterates = _admm(problem, weight, penalty)

    def run():
        return np.asarray(next(itertools.islice(iterates(), iterations - 1, None)))

    run()
    return run, {"iterations": iterations}
