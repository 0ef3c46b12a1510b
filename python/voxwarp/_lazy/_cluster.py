"""The command's --scheduler: its job as calls of `voxwarp.dask`, run on a cluster."""

# mypy: allow-untyped-calls
from __future__ import annotations

import contextlib
import functools
import logging
import os
import re
import signal
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dask
import distributed
import numpy as np
from dask.core import flatten
from numpy.typing import NDArray

from .. import _native
from .. import dask as lazy
from .._core._image import Image, grid_of, image_on, roles_of_layout
from .._core._metadata import Metadata, ValueKind
from .._core._settings import InterpOptions
from .._io._callbacks import (
    INPUT,
    MASK,
    File,
    Session,
    interruptibly,
    refuse_private,
    show_progress,
)
from .._io._external import Description, Warn, changed, naming, shown, stamp_of
from .._io._transform_files import ReadOptions
from .._io.zarr._read import watch_of
from .._io.zarr._store import is_node
from .._io.zarr.writing import _save
from .._io.zarr.writing._chunks import file_cell
from .._ops import _resample
from .._ops._input import Unevenness
from .._ops._transform import Ends, Transform, frame_matrices
from . import _graph, _job, _stores

if TYPE_CHECKING:
    from .._io.zarr._array import Stored
    from .._io.zarr.writing._draft import Draft

_POLL_SECONDS = 0.05
_MOST_CHUNK_BYTES = 128 << 20  # Dask's own default
_CHUNKS_IN_A_TASK = 32  # a rotated chunk may reach into 27 of the input's
_TASKS_FOR_A_THREAD = 4  # so that all end at about the same time

_NUMBER = re.compile(r"^[-+.\d]+([eE][-+]?\d+)?")
_FILE_FLAGS = "--transform", "--inverse", "--frame-transforms"
_CHAIN_FLAGS = "--transform", "--inverse", "--matrix", "--translate", "--rotate"
# The flags that are keywords of the same name. The grid's are not among them: the command has
# made the output's grid already.
_KEYWORDS = {
    *InterpOptions.__annotations__,
    *("interp", "antialias", "boundary", "fill", "nodata", "device"),
    *("tensors", "vectors", "vector_axes"),
    *("operator", "output", "physical", "reduce", "remainder"),
}


# ---- From flags to a lazy image ------------------------------------------------------------------


def _value(text: str | None) -> Any:
    """A switch is True, and a list has commas. The command has checked them all."""
    if text is None:
        return True
    if "," in text:
        *others, last = map(_value, text.split(","))
        unit = _NUMBER.sub("", last) if isinstance(last, str) else ""  # it holds for the whole list
        return [
            *[each if isinstance(each, str) or not unit else f"{each}{unit}" for each in others],
            last,
        ]
    with contextlib.suppress(ValueError):
        return int(text)
    with contextlib.suppress(ValueError):
        return float(text)
    return text


def _members(session: Session) -> list[tuple[str, str]]:
    return [(flag, text) for flag, text in session.flags if flag in _CHAIN_FLAGS and text]


def _ends(session: Session, source: Description) -> Ends:
    return Ends(*[each and (each.grid, each.header[-1]) for each in (source, session.like)])


def _frame_matrices(session: Session, source: Description) -> NDArray[np.float64] | None:
    if (text := session.last.get("--frame-transforms")) is None:
        return None
    ends = _ends(session, source)
    last = ends._replace(output=None) if _members(session) else ends
    return frame_matrices(text, len(source.grid[0]), last)


def _chain(session: Session, source: Description) -> list[Transform]:
    ndim, layout = len(source.grid[0]), session.last.get("--layout")
    options = ReadOptions(
        layout=layout and layout.replace("t", "") + "c" * ("c" not in layout),
        nifti_form=session.last.get("--nifti-form") or "auto",
        allow_outside_data="--allow-outside-data" in session.last,
    )
    chain: list[Transform] = []
    members, ends = _members(session), _ends(session, source)
    for index, (flag, text) in enumerate(members):
        if flag in _FILE_FLAGS:
            file = ends.of_member(index, len(members)).file_named(text, flag)
            chain.append(Transform._of_file(file._replace(inverse=flag == "--inverse"), options))
        elif flag == "--matrix":
            chain.append(Transform(np.reshape(_value(text), (-1, ndim + 1))))
        else:
            given = {"translate": None, "rotate": None, flag[2:]: _value(text)}
            moves: Any = _resample.content_moves(source.grid, **given)
            chain.append(Transform._of(moves, ndim))
    if source.nodes:
        uneven: Any = Unevenness.of(source.nodes, source.grid)
        chain.append(Transform._of([uneven], ndim))
    return chain


def _argmax(scores: Image, dtype: Any, **keywords: Any) -> Image:
    """`voxwarp.dask` has an argmax only for bare arrays, with the classes along the first axis."""
    array, layout = scores.array, scores.layout.replace("c", "")
    array = np.moveaxis(array, -1, 0) if "c" in scores.layout else array[None]
    times = scores.time_step, scores.time_origin
    scores = image_on(grid_of(scores), array, "c" + layout, times, scores._metadata)
    source, defaults = _resample.input_of(scores, _graph.admit), lazy.resample.__kwdefaults__ or {}
    named = {name: keywords.pop(name, default) for name, default in defaults.items()}
    del named["dtype"], named["chunks"], named["mask"]
    job = _resample.resample_job(source, **named, options=keywords | {"alpha": False})
    job.settings = job.settings.replace(is_color=False, argmax=True)
    job.shape, job.roles = job.shape[1:], roles_of_layout(scores.layout)
    return source._placed(_job.run(job, source.array, None, dtype, None)[None], job)


def _opened(file: File, most_voxels: int) -> Image:
    image = file.description
    cell = image.box.cell_of([max(side, 1) for side in file.chunk], most_voxels)
    return _stores.lazy_image(file, shown(file.path), None, cell)


def _result(session: Session, output: Stored, kind: ValueKind, most_voxels: int) -> Image:
    """The job's output, of which nothing is computed yet."""
    file, made, last = session.files[INPUT], output.description, session.last
    given = file.description
    if kind != ValueKind.LABELS and not given.values:
        file = file._replace(description=given._replace(values=kind))
    image = _opened(file, most_voxels)

    typed = {flag[2:].replace("-", "_"): _value(text) for flag, text in last.items()}
    keywords = {name: value for name, value in typed.items() if name in _KEYWORDS}
    keywords |= {"dtype": made.dtype, "max_memory": session.max_memory or None}
    if made.box.voxels > given.box.voxels:  # by default, the chunks would be the input's
        cell = dict(zip("xyz", made.box.cell_of(file_cell(output), most_voxels), strict=False))
        keywords["chunks"] = {n: cell[axis] for n, axis in enumerate(image.layout) if axis in cell}
    if session.command == "gradient":
        keywords.pop("labels", None)
        return lazy.gradient(image, **keywords)  # type: ignore[no-any-return]
    keywords["labels"] = kind == ValueKind.LABELS
    if "no_alpha" in typed:
        keywords["alpha"] = False
    if MASK in session.files:
        mask = _opened(session.files[MASK], most_voxels)
        keywords["mask"] = image_on(given.grid, mask.array, mask.layout, (0, 0), Metadata())

    result: Image
    if session.command == "convert":
        keywords |= {"interp": "nearest", "nodata": "none", "alpha": False}
        result = lazy.resample(image, **keywords)
        result._metadata = result._metadata._replace(jobs=())  # so its labels are only copied
    elif session.command == "resample":
        blank = np.broadcast_to(np.uint8(0), made.grid[0][::-1])
        result = (_argmax if "argmax" in typed else lazy.resample)(
            image,
            like=image_on(made.grid, blank, "zyx"[-blank.ndim :], (0, 0), Metadata()),
            transform=_chain(session, given) or None,
            frame_transforms=_frame_matrices(session, given),
            **keywords,
        )
    elif session.command == "shrink":
        result = lazy.shrink(image, typed["factor"], **keywords)
    elif "mean" in typed:
        result = lazy.mean(image, typed["mean"], **keywords)
    else:
        result = lazy.gaussian(image, typed["gaussian"], **keywords)
    return result


# ---- The cluster ---------------------------------------------------------------------------------


def _connect(address: str) -> Any:
    logging.disable()  # the command reports a failure in one line
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)  # a lost connection is an error to report
    connect = functools.partial(distributed.Client, address, set_as_default=False)
    try:
        return interruptibly(connect)
    except ValueError as error:
        raise ValueError(
            f"--scheduler {address} is no address ({error}); give one such as tcp://10.0.0.1:8786"
        ) from None
    except Exception as error:
        raise OSError(
            f"cannot reach a Dask scheduler at {address} ({error}); check the address, and that "
            "it is running"
        ) from None


def _wait(client: Any, label: str, done: float) -> None:
    if client.status != "running":
        raise OSError("the scheduler has gone; see its log")
    show_progress(label, done)
    time.sleep(_POLL_SECONDS)


def _await_workers(client: Any, label: str, warn: Warn) -> tuple[int, int]:
    """Returns the workers' threads, and the least memory that one has for a thread, or 0."""
    if not client.nthreads():
        warn("the cluster has no workers yet, so the job waits for one")
    while not (workers := client.scheduler_info(n_workers=-1).get("workers")):
        _wait(client, label, 0)
    shares = [(each["memory_limit"] or 0) // each["nthreads"] for each in workers.values()]
    threads = sum(each["nthreads"] for each in workers.values())
    return max(threads, 2), min(filter(None, shares), default=0)  # more may come


def _check_versions(client: Any) -> None:
    def installed() -> str:
        """A nested function travels by value, so it also runs where voxwarp is missing."""
        try:
            __import__("zarr")
            return f"has voxwarp {__import__('voxwarp').__version__}"
        except ImportError as error:
            return f"lacks a package ({error})"

    version = _native.version()
    found = {f"worker {at}": each for at, each in interruptibly(client.run, installed).items()}
    found["the scheduler"] = interruptibly(client.run_on_scheduler, installed)
    for who, state in found.items():
        if state != f"has voxwarp {version}":
            raise OSError(f"{who} {state}; run pip install 'voxwarp[dask]=={version}' there")


def _scheduler(client: Any, label: str) -> Callable[..., Any]:
    """As `client.get`, but it shows progress, answers Ctrl-C and fails in one line."""

    def get(graph: Any, keys: Any, **_: Any) -> Any:
        nested = client.get(graph, keys, sync=False)
        futures = list(flatten([nested]))
        while True:
            states = [each.status for each in futures]
            if (done := states.count("finished")) == len(states) or "error" in states:
                break
            _wait(client, label, done / len(states))
        try:
            return client.gather(nested)
        except distributed.KilledWorker:
            raise OSError(
                "several workers died on the same part of the job; lower --max-memory"
            ) from None
        except Exception as error:
            raise OSError(f"on a worker: {error}") from None

    return get


def _state_of(path: Path) -> object:
    """Each task opens an input anew, so only the client can see that it was replaced."""
    try:
        if is_node(path):
            return watch_of(path)
        files = sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]
        return [stamp_of(file.stat()) for file in files]
    except OSError:
        return None


def fill(session: Session, draft: Draft, kind: ValueKind, warn: Warn) -> None:
    """Makes the image, its labels and their pyramids. `kind` is that of the input's values."""
    texts = [os.fsencode(text) for flag, text in session.flags if flag in _FILE_FLAGS and text]
    paths = [os.fsdecode(_native.parse_transform_file(text)[0]) for text in texts]
    for path in paths:
        with naming(path):
            refuse_private(path)
    paths += [file.path for file in session.files.values()]
    states = {path: _state_of(Path(path).absolute()) for path in paths}
    warnings.simplefilter("ignore")  # the command has planned the same job, and has warned
    client = _connect(str(session.last["--scheduler"]))
    threads, memory = _await_workers(client, session.command, warn)
    _check_versions(client)

    output = draft.image.levels[0]
    images = session.files[INPUT].description, output.description
    task_bytes = session.max_memory or memory * 3 // 4
    chunk_bytes = min(task_bytes // _CHUNKS_IN_A_TASK or _MOST_CHUNK_BYTES, _MOST_CHUNK_BYTES)
    most_voxels = min(
        chunk_bytes // max(image.voxel_bytes for image in images),
        2 * max(image.box.voxels for image in images) // (_TASKS_FOR_A_THREAD * threads),
    )
    events: dict[str, Any] = {}  # by chunk, since one may be made twice
    client.subscribe_topic(client.id, lambda event: events.update({event[1][0]: event[1][1:]}))
    with dask.config.set({"voxwarp.report": (client.id, "--type" in session.last)}):
        result = _result(session, output, kind, most_voxels)
    with dask.config.set(scheduler=_scheduler(client, session.command)):
        _save.fill_draft(draft, result, session.budget, "--keep-dicom-tags" in session.last)
    client.close()
    for note in {fallback for fallback, _ in events.values() if fallback}:
        warn(f"on a worker: {note}")
    if saturated := sum(count for _, count in events.values()):
        warn(f"{saturated} of the values lie beyond the range of {result.array.dtype}")
    for path, state in states.items():
        if _state_of(Path(path).absolute()) != state:
            raise changed(shown(path))
