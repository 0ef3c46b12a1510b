"""The Python package, with each allocation of the libraries refused in turn. See shortage.h."""

import ctypes
import itertools
import os
import subprocess
import sys

import numpy as np

MEMORY = 1


class Shortage(ctypes.Structure):
    _fields_ = (
        ("of", ctypes.c_uint),
        ("request", ctypes.c_int64),
        ("place", ctypes.c_uint64),
        ("lasts", ctypes.c_bool),
        ("signal", ctypes.c_int),
    )


def sweep(starved, call):
    expected, held, failures = call(), starved.count_held(), 0
    for request in itertools.count(1):
        starved.shortage_begin(ctypes.byref(Shortage(MEMORY, request)))
        try:
            np.testing.assert_array_equal(call(), expected)
        except MemoryError:
            failures += 1
        if not starved.shortage_end():
            break
        assert starved.count_held() == held
    assert failures > 0


def sweep_all(library):
    starved = ctypes.CDLL(library, os.RTLD_GLOBAL)  # takes the place of both libraries
    starved.shortage_end.restype = starved.count_held.restype = ctypes.c_int64
    import voxwarp as vw

    random = np.random.default_rng(1)
    volume, points = random.random((4, 5, 6), "f4"), random.random((7, 3))
    field = vw.Image(random.random((4, 5, 6, 3)), layout="zyxc")

    def through_files():
        vw.write("a.nii.gz", volume)
        vw.write("warp.nrrd", field)
        return vw.resample(vw.read("a.nii.gz"), transform="warp.nrrd", rotate=(1, 2, 3)).array

    sweep(starved, through_files)
    sweep(starved, lambda: vw.resize(volume, (6, 7, 8), interp="cubic"))
    sweep(starved, lambda: vw.sample(volume, points, gradient=True)[1])
    sweep(starved, lambda: vw.Sampler(volume, interp="cubic")(points))
    sweep(starved, lambda: vw.Transform.from_field(field)(points))


def test_a_failed_allocation_is_a_memory_error(build_dir, tmp_path):
    subprocess.run(
        [sys.executable, __file__, build_dir / "tests" / "faults" / "libstarved.so"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": build_dir / "python", "VOXWARP_DEVICE": "cpu"},
        check=True,
    )


if __name__ == "__main__":
    sweep_all(sys.argv[1])
