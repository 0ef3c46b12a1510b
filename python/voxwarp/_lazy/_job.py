"""Any job on a Dask or Zarr array, brought into a form that `_graph` or Dask itself can run."""

# mypy: allow-untyped-calls
from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import dask
import dask.array as da

from .._core import _engine, _missing
from .._core._engine import Job
from .._core._frameworks import Array, is_dask, needs_double
from .._core._metadata import Metadata
from .._core._names import BOUNDARIES
from .._ops._transform import snapshot
from . import _graph, _tasks

# The workers may have devices that this process lacks, so only the name can be checked here.
_DEVICE = re.compile(r"|auto|cpu|reference|(cuda|opencl)(:\d+)?")
# The slowest prefilter, of order 5, forgets by 0.431 a voxel, which makes 2e-15 over this many.
_PREFILTER_HALO = 40


def _argmax(job: Job, scores: Array, dtype: str) -> Array:
    """A task takes all the classes, and keeps their axis with the length 1."""
    kept = replace(job, shape=(1, *job.shape), target=replace(job.source, grid=job.target.grid))
    return _graph.in_chunks(kept, scores.rechunk({0: -1}), None, dtype, None)[0]


def _coefficients(job: Job, a: Array, dtype: str) -> Array:
    """The library has no plan for these, so each chunk is filtered together with a halo."""
    _engine.refuse_empty(a)
    spatial = dict(zip(job.source.spatial, job.settings.boundary, strict=False))
    short = {axis: -1 for axis in spatial if a.shape[axis] <= 2 * _PREFILTER_HALO}
    a = _graph.without_empty_chunks(a).rechunk(short)
    cut = [axis for axis in spatial if a.numblocks[axis] > 1]
    return da.map_overlap(
        _tasks.whole_chunk,
        a,
        depth=dict.fromkeys(cut, _PREFILTER_HALO),
        boundary={axis: "periodic" for axis in cut if spatial[axis] == BOUNDARIES["wrap"]},
        meta=_graph.meta_of(a, a.ndim, dtype),
        job=job,
        output_type=dtype,
    )


def _masked(job: Job, a: Array, mask: Any, dtype: str, chunks: Any) -> Array:
    """As in memory, an integer result is computed again in floats to find its mask."""
    valid = ~da.ma.getmaskarray(a)
    if mask is not None:
        valid &= _missing.with_axes_of(_graph.admit_mask(mask, "mask"), a, job.source) != 0
    voxels = da.ma.getdata(a)
    values = marked = _graph.in_chunks(job, voxels, valid, dtype, chunks)
    if "float" not in dtype:
        real = "float64" if needs_double(dtype) else "float32"
        marked = _graph.in_chunks(job, voxels, valid, real, values.chunks)
    return da.ma.masked_array(values, da.isnan(marked))


def run(job: Job, a: Array, mask: Any, dtype: Any, chunks: Any) -> Array:
    """The result of a job on an admitted array, of which nothing is computed yet."""
    how = job.settings
    if not _DEVICE.fullmatch(how.device or ""):
        raise ValueError(
            f"device={how.device!r} is unknown; choose from auto, cpu, cuda[:N] and opencl[:N]"
        )
    topic, counts = dask.config.get("voxwarp.report", (None, False))  # the command sets this
    how = how.replace(threads=how.threads or 1, count_saturated=counts)  # Dask has its own threads
    job = replace(
        job, settings=how, members=snapshot(job.members), metadata=Metadata(), topic=topic
    )
    output_type = _missing.result_type(a.dtype, dtype, None)
    if job.name == "resize_argmax":
        return _argmax(job, a, output_type)
    if job.name == "spline_coefficients":
        return _coefficients(job, a, output_type)
    if is_dask(a) and _missing.is_masked_array(a._meta) and job.takes_missing_data:
        return _masked(job, a, mask, output_type, chunks)
    return _graph.in_chunks(job, a, mask, output_type, chunks)
