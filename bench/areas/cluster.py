"""A volume that is larger than the workers' memory, while one of them dies."""

import os
import signal
import time

import besag.dask
import dask.array as da
import numpy as np
import page
from distributed import Client, LocalCluster

TITLE = "Dask"
SHAPE, CHUNK = (64, 2048, 2048), (64, 128, 128)
WORKER_BYTES, NOISE = 500 << 20, 0.1


def scene(block_info):
    """Smooth waves, whose values follow from their place."""
    z, y, x = np.ogrid[tuple(slice(*span) for span in block_info[None]["array-location"])]
    return np.sin(z / 7) * np.sin(y / 11) * np.sin(x / 13)


def measure(bench):
    truth = da.map_blocks(
        scene, chunks=da.empty(SHAPE, chunks=CHUNK).chunks, meta=np.empty((0, 0, 0))
    )
    source, target = bench.scratch / "noisy.zarr", bench.scratch / "clean.zarr"
    noise = da.random.default_rng(0).normal(0, NOISE, SHAPE, chunks=CHUNK)
    (truth + noise).to_zarr(source, compressors=None)

    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": WORKER_BYTES}
    with (
        LocalCluster(**workers, dashboard_address=None, local_directory=bench.scratch) as cluster,
        Client(cluster) as client,
    ):
        start = time.perf_counter()
        clean = besag.dask.denoise(da.from_zarr(source), prior="gaussian")
        run = client.compute(clean.to_zarr(target, compute=False, compressors=None))
        while (
            sum(len(files) for *_, files in os.walk(target)) < truth.npartitions / 4
            and not run.done()
        ):
            time.sleep(0.2)
        os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
        run.result()
        seconds = time.perf_counter() - start
    errors = (
        ((da.from_zarr(target) - truth) ** 2)
        .map_blocks(lambda e: e.mean(keepdims=True), chunks=(1, 1, 1))
        .compute()
    )

    yield page.paragraph(
        f"""`besag.dask.denoise` with the Gaussian prior takes {"x".join(map(str, SHAPE[::-1]))}
        drawn voxels in double precision from Zarr to Zarr, on a LocalCluster of two worker
        processes. One is killed when a quarter of the chunks are written. The noise is {NOISE}.
        Versions: {page.versions("distributed", "zarr")}."""
    )
    header = ["Volume", "Each worker's limit", "Time", "RMS error", "In the worst chunk"]
    figures = page.size(truth.nbytes), page.size(WORKER_BYTES), page.duration(seconds)
    yield page.table(
        header, [[*figures, f"{errors.mean() ** 0.5:.3f}", f"{errors.max() ** 0.5:.3f}"]]
    )
