"""Threads, signals, forked workers and leaks."""

import gc
import multiprocessing
import os
import select
import signal
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_array_equal

VOLUME = np.random.default_rng(0).random((40, 50, 60), "f4")
TILT = np.eye(3) + 0.05


def tilted(shift, device="cpu"):
    return vw.affine(VOLUME, TILT, shift, interp="cubic", device=device)


def long_job(out):
    """Takes many seconds, and fills `out` from its start."""
    vw.affine(
        VOLUME,
        TILT,
        out=out,
        interp="bspline5",
        boundary="wrap",
        precision="double",
        device="cpu",
        threads=1,
    )


def test_many_threads_at_once():
    with ThreadPoolExecutor(8) as pool:
        for shift, found in enumerate(pool.map(tilted, range(16))):
            assert_array_equal(found, tilted(shift))


@pytest.fixture
def ctrl_c_raises():
    """A shell starts background jobs with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_raises")
def test_a_call_lets_other_threads_run_and_answers_ctrl_c():
    out, main = np.zeros((500, 500, 500), "f4"), threading.get_ident()

    def interrupt_once_begun():
        while not out[0, 0, 0]:
            pass
        signal.pthread_kill(main, signal.SIGINT)

    watcher = threading.Thread(target=interrupt_once_begun, daemon=True)
    watcher.start()
    with pytest.raises(KeyboardInterrupt):
        long_job(out)
    watcher.join()
    assert out[-1, -1, -1] == 0


@pytest.mark.usefixtures("ctrl_c_raises")
@pytest.mark.parametrize("format", ["nii", "nii.gz"])
def test_a_write_to_a_stalled_pipe_answers_ctrl_c(format):
    reading, writing = os.pipe()
    main = threading.get_ident()

    def interrupt_once_full():
        while select.select([], [writing], [], 0)[1]:
            pass
        signal.pthread_kill(main, signal.SIGINT)

    watcher = threading.Thread(target=interrupt_once_full, daemon=True)
    watcher.start()
    with pytest.raises(KeyboardInterrupt):
        vw.write(f"/dev/fd/{writing}", VOLUME, format=format)
    watcher.join()
    assert os.read(reading, 2) == (b"\x1f\x8b" if format == "nii.gz" else np.int16(348).tobytes())
    os.close(reading)
    os.close(writing)


def test_an_image_too_large_for_the_disk_is_file_trouble(tmp_path):
    with pytest.raises(OSError, match="too large for the disk"):
        vw.write(tmp_path / "a.nrrd", np.broadcast_to(0.0, (100_000,) * 3))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers():
    expected = [tilted(shift) for shift in range(4)]
    gpus = [each.id for each in vw.devices()[1:]]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        found = pool.starmap_async(tilted, [(shift, "auto") for shift in range(4)]).get(60)
        assert_array_equal(found, expected)
        for gpu in gpus:
            with pytest.raises(RuntimeError, match="fork"):
                pool.apply_async(tilted, (0, gpu)).get(60)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_cannot_use_a_sampler_on_a_gpu():
    def use_and_close(sampler):
        with sampler, pytest.raises(RuntimeError, match="fork"):
            sampler(np.ones((5, 3)))

    for gpu in vw.devices()[1:]:
        sampler = vw.Sampler(VOLUME, device=gpu.id)
        child = multiprocessing.get_context("fork").Process(target=use_and_close, args=[sampler])
        child.start()
        child.join(60)
        child.kill()
        assert child.exitcode == 0


def test_calls_leak_no_objects(tmp_path):
    small, points = VOLUME[:4, :4, :4], np.ones((5, 3))
    image = vw.Image(small)

    def calls():
        for _ in range(300):
            vw.sample(small, points)
            vw.write(tmp_path / "a.nrrd", vw.resample(image, scale=2, rotate=(1, 2, 3)))
            vw.read(tmp_path / "a.nrrd")
            with pytest.raises(ValueError, match="fill"):
                vw.resize(small, 3, dtype="u1", fill=-1)

    def held_after_calls():
        """Not by other threads, such as those of a cluster that an earlier test started."""
        calls()
        gc.collect()
        ours = tracemalloc.Filter(True, __file__, all_frames=True)
        return sum(each.size for each in tracemalloc.take_snapshot().filter_traces([ours]).traces)

    calls()
    references = sys.getrefcount(small), sys.getrefcount(points)
    tracemalloc.start(10)
    before = held_after_calls()
    grown = held_after_calls() - before
    tracemalloc.stop()
    assert grown < 300 * 24  # the smallest object, once for each round
    assert references == (sys.getrefcount(small), sys.getrefcount(points))
