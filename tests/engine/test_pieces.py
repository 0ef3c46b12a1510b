"""The CPU cuts a small job finer for more threads, which must change no bit of its result."""

import numpy as np
import pytest
import voxwarp as vw
from indexing import noise


@pytest.mark.parametrize("shape", [(83, 71, 97), (150, 140, 30), (700, 500)])
@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
@pytest.mark.parametrize(
    ("operation", "options"),
    [
        (vw.mean, {"window": 3}),
        (vw.mean, {"window": 11, "boundary": "mirror"}),
        (vw.gaussian, {"sigma": 1.5}),
        (vw.gradient, {"output": "both"}),
        (vw.shrink, {"factor": 3, "remainder": "keep"}),
        (vw.shrink, {"factor": 2, "reduce": "max"}),
        (vw.resize, {"shape": 91}),
        (vw.resize, {"shape": 120, "interp": "cubic"}),
    ],
)
def test_no_result_depends_on_the_threads(operation, options, dtype, shape):
    voxels = (np.abs(noise(shape)).astype("f8") / 4.1).astype(dtype)
    alone = operation(voxels, device="cpu", threads=1, **options)
    for threads in 2, 5, 32:
        shared = operation(voxels, device="cpu", threads=threads, **options)
        np.testing.assert_array_equal(shared, alone)
