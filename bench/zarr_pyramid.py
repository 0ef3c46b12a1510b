"""Writing an OME-Zarr pyramid beside ngff-zarr, with the same chunks, codec and means."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import voxwarp as vw
from command import VOXWARP
from timing import timed

LEVELS, CHUNKS = 4, (128, 128, 64)
RUNS = 5

# ngff-zarr's fastest method for means. As a program, it is given a .npy file and the store.
WITH_NGFF_ZARR = f"""
import sys, ngff_zarr, numpy, zarr
def write(voxels, store):
    pyramid = ngff_zarr.to_multiscales(
        ngff_zarr.to_ngff_image(voxels, dims="zyx"),
        {[2**level for level in range(1, LEVELS)]},
        ngff_zarr.Methods.ITKWASM_BIN_SHRINK,
        chunks={CHUNKS[::-1]},
        cache=False,
    )
    codec = zarr.codecs.BloscCodec(cname="zstd", clevel=1, shuffle="shuffle")
    ngff_zarr.to_ngff_zarr(store, pyramid, version="0.5", compressors=[codec])
if __name__ == "__main__":
    write(numpy.load(sys.argv[1], mmap_mode="r"), sys.argv[2])
"""


def stack(edge: int) -> np.ndarray:
    """Smooth shapes under noise, as from a microscope."""
    chance = np.random.default_rng(0)
    shapes = vw.resize(3000 * chance.random((16,) * 3, "f4"), edge, dtype="uint16")
    return shapes + chance.integers(0, 32, shapes.shape, "uint16")


def seconds_to_write(write: Callable[[], object], store: Path) -> float:
    """The first run is not counted, and each starts without a store."""
    times = []
    for _ in range(1 + RUNS):
        shutil.rmtree(store, ignore_errors=True)
        times.append(timed(write)[0])
    return statistics.median(times[1:])


def check_agreement(ours: Path, theirs: Path) -> None:
    """They round ties apart, and ngff-zarr drops partial blocks."""
    import zarr

    found = zarr.open_array(ours / "1")
    expected = zarr.open_array(theirs / "scale1/image")[...]
    apart = found[tuple(map(slice, expected.shape))].astype(int) - expected
    if abs(apart).max() > 1:
        raise SystemExit("ngff-zarr's second level differs from ours")


def race(edge: int) -> None:
    peer: dict[str, Callable[..., None]] = {}
    exec(WITH_NGFF_ZARR, peer)
    voxels, package = stack(edge), Path(vw.__file__).parent
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    with tempfile.TemporaryDirectory() as folder:
        source, ours, theirs = (Path(folder, name) for name in ("in.npy", "a.zarr", "b.zarr"))
        np.save(source, voxels)
        flags = f"--levels={LEVELS}", f"--chunks={','.join(map(str, CHUNKS))}"
        command = [*VOXWARP, "convert", source, ours, *flags]
        program = [sys.executable, "-c", WITH_NGFF_ZARR, source, theirs]
        pairs = {
            "a call": (
                lambda: vw.write(ours, voxels, levels=LEVELS, chunks=CHUNKS),
                lambda: peer["write"](voxels, str(theirs)),
            ),
            "a command": (
                lambda: subprocess.run(command, env=environment, check=True),
                lambda: subprocess.run(program, check=True),
            ),
        }
        print(f"{edge}^3 uint16, {LEVELS} levels\n{'':12}{'s':>7}{'ngff-zarr':>11}{'speed-up':>10}")
        for title, writers in pairs.items():
            own, other = map(seconds_to_write, writers, (ours, theirs))
            check_agreement(ours, theirs)
            print(f"{title:12}{own:7.2f}{other:11.2f}{other / own:9.1f}x", flush=True)
