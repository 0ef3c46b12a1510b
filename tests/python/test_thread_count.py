"""The default count of threads."""

import multiprocessing
import os

import numpy as np
import pytest
import voxwarp as vw

pytestmark = pytest.mark.usefixtures("on_the_cpu")

VOLUME = np.ones((64, 64, 64), "f4")


@pytest.fixture(autouse=True)
def nothing_set(monkeypatch):
    for name in "VOXWARP_THREADS", "OMP_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    yield
    vw.set_num_threads(None)


def test_the_first_setting_counts(monkeypatch):
    cores = vw.get_num_threads()
    assert 1 <= cores <= len(os.sched_getaffinity(0))
    for text, expected in ("", cores), ("0", cores), ("many", cores), ("7", 7), ("5,2", 5):
        monkeypatch.setenv("OMP_NUM_THREADS", text)
        assert vw.get_num_threads() == expected
    monkeypatch.setenv("VOXWARP_THREADS", "3")
    assert vw.get_num_threads() == 3
    vw.set_num_threads(4)
    assert vw.get_num_threads() == 4
    vw.set_num_threads(None)
    assert vw.get_num_threads() == 3


def test_wrong_counts_are_refused(monkeypatch):
    for count in 0, -1, 1025, 1.5:
        with pytest.raises((ValueError, TypeError), match="threads"):
            vw.set_num_threads(count)
    for text in "0", "two", "2,1", "1025":
        monkeypatch.setenv("VOXWARP_THREADS", text)
        with pytest.raises(ValueError, match=f"VOXWARP_THREADS is '{text}'"):
            vw.gaussian(VOLUME, 1)
    assert vw.gaussian(VOLUME, 1, threads=1).shape == VOLUME.shape


def threads_started(counts):
    """The pool keeps its threads, so the process is a new one and the counts rise."""
    before, found = len(os.listdir("/proc/self/task")), []
    for count in counts:
        vw.set_num_threads(count)
        for _ in range(4):  # the later ones are replayed
            vw.affine(VOLUME, np.eye(3) + 0.05, interp="cubic")
        found.append(len(os.listdir("/proc/self/task")) - before)
    return found


def test_a_repeated_call_follows_a_change():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(threads_started, [(1, 3, 4)]) == [0, 2, 3]


def test_the_command_follows_the_variables(voxwarp, tmp_path):
    vw.write(tmp_path / "a.nrrd", vw.Image(VOLUME))
    words = "resample", tmp_path / "a.nrrd", tmp_path / "b.nrrd", "--verbose"
    both = {"OMP_NUM_THREADS": "5", "VOXWARP_THREADS": "3"}
    assert "5 threads" in voxwarp(*words, env={"OMP_NUM_THREADS": "5"}).stderr
    assert "3 threads" in voxwarp(*words, env=both).stderr
    assert "4 threads" in voxwarp(*words, "--threads", 4, env=both).stderr
