"""What people use today for denoising, inpainting and stacks of photon counts."""

import numpy as np
from peers.deblurring import tuned


def non_local_means(problem):
    from skimage import restoration

    def restore(case, share):
        axis = -1 if case.blurred.ndim == 3 else None
        return restoration.denoise_nl_means(
            case.blurred, 5, 6, share * case.noise, sigma=case.noise, channel_axis=axis
        )

    run, share = tuned(restore, problem, [0.4, 0.5, 0.6, 0.8, 1])
    return run, {"h": f"{share} sigma"}


def bm3d(problem):
    import bm3d

    profile = bm3d.BM3DProfile()
    profile.num_threads = 1
    denoise = bm3d.bm3d_rgb if problem.blurred.ndim == 3 else bm3d.bm3d
    return lambda: denoise(problem.blurred, problem.noise, profile)


def biharmonic(image, mask):
    from skimage.restoration import inpaint_biharmonic

    return lambda: inpaint_biharmonic(image, mask)


def richardson_lucy_in_3d(problem):
    from skimage import restoration

    def restore(case, iterations):
        # It takes the outside to be black, so it is given mirrored margins.
        margin = max(case.kernel.shape) - 1
        padded = np.pad(case.blurred, margin, "reflect")
        sharp = restoration.richardson_lucy(padded, case.kernel, iterations, clip=False)
        return sharp[(np.s_[margin:-margin],) * 3]

    run, iterations = tuned(restore, problem, [10, 20, 40, 60, 90])
    return run, {"iterations": iterations}
