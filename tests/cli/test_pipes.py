"""Raw frames through standard input and output."""

import contextlib
import os
import pty
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.ndimage import zoom

RAW = "--raw-size 8,6 --raw-type uint8 --raw-components 4"
ENLARGE = "--size 16,12 --interp cubic"
VIDEO = f"resample - - {RAW} {ENLARGE}"
CLIP = np.random.default_rng(4).integers(0, 256, (11, 6, 8, 4), "uint8")
LARGE_FRAME_BYTES = 4 * CLIP[0].nbytes
PATIENCE_SECONDS = 60


@pytest.fixture
def start(start):
    """Starts the command between pipes."""
    with contextlib.ExitStack() as stack:

        def run(words, **keywords):
            pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
            process = stack.enter_context(start(words, bufsize=0, **pipes | keywords))
            stack.callback(process.kill)
            return process

        yield run


@pytest.fixture
def pipe(start):
    """Sends bytes through the command. Returns what comes out, and its messages."""

    def run(words, data, status=0):
        process = start(words)
        output, messages = process.communicate(data, PATIENCE_SECONDS)
        assert process.returncode == status, messages
        return output, messages.decode()

    return run


def assert_enlarged(data, clip):
    found = np.frombuffer(data, "uint8").reshape(len(clip), 12, 16, 4)
    planes = clip.transpose(0, 3, 1, 2).reshape(-1, 6, 8).astype(float)
    exact = np.array([zoom(plane, 2, order=3, mode="mirror", grid_mode=True) for plane in planes])
    exact = exact.reshape(-1, 4, 12, 16).transpose(0, 2, 3, 1).clip(0, 255)
    np.testing.assert_allclose(found, exact, rtol=0, atol=0.5 + 255e-5)


def test_frames_stream_in_order_and_the_device_is_named_once(pipe):
    output, messages = pipe(f"{VIDEO} -v", CLIP.tobytes())
    assert_enlarged(output, CLIP)
    assert messages.count("device ") == 1
    assert "frames  11," in messages


def test_frames_larger_than_a_pipe_under_a_memory_cap(pipe):
    clip = np.random.default_rng(5).integers(0, 256, (3, 1100, 1000, 4), "uint8")
    words = "resample - - --raw-size 1000,1100 --raw-type uint8 --raw-components 4 --rotate 180"
    assert pipe(f"{words} --max-memory 12M", clip.tobytes())[0] == clip[:, ::-1, ::-1].tobytes()
    assert "raise --max-memory" in pipe(f"{words} --max-memory 8M", b"", status=1)[1]


def test_a_frame_cut_short_fails_after_the_whole_ones(pipe):
    output, message = pipe(VIDEO, CLIP.tobytes()[:-5], status=1)
    assert_enlarged(output, CLIP[:-1])
    assert "frame 11 is cut short, at 187 of its 192 bytes" in message


def test_no_frames_draw_a_warning(pipe):
    output, message = pipe(VIDEO, b"")
    assert output == b""
    assert "warning" in message


def test_a_frame_comes_out_before_the_next_goes_in_and_an_interrupt_ends_the_wait(start):
    process = start(VIDEO)
    for frame in CLIP[:2]:
        process.stdin.write(frame.tobytes())
        assert_enlarged(process.stdout.read(LARGE_FRAME_BYTES), frame[None])
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE_SECONDS) == -signal.SIGINT


def test_a_closed_reader_ends_the_command_quietly(start):
    with open("/dev/zero", "rb") as endless:
        process = start(VIDEO, signals="--ignore-signal=PIPE", stdin=endless)
    process.stdout.close()
    assert process.wait(PATIENCE_SECONDS) == -signal.SIGPIPE
    assert process.stderr.read() == b""


@pytest.mark.parametrize(("flags", "said"), [("", "No space"), ("--device cuda:99", "cuda:99")])
def test_a_failure_does_not_wait_for_more_input(start, flags, said):
    with open("/dev/full", "wb") as full:
        process = start(f"{VIDEO} {flags}", stdout=full)
    process.stdin.write(CLIP.tobytes()[:200])
    assert process.wait(PATIENCE_SECONDS) == 1
    assert said in process.stderr.read().decode()


@pytest.mark.parametrize(
    ("words", "side"), [(VIDEO, "stdin"), (VIDEO, "stdout"), ("convert in.nrrd -", "stdout")]
)
def test_a_terminal_is_refused(start, scan, words, side):
    terminal, end = pty.openpty()
    process = start(words, **{side: end})
    assert process.wait(PATIENCE_SECONDS) == 2
    assert b"terminal" in process.stderr.read()
    os.close(end)
    os.close(terminal)


def test_piped_frames_become_a_series_and_a_file_becomes_frames(pipe):
    pipe(f"convert - clip.npy {RAW}", CLIP.tobytes())
    assert_array_equal(np.load("clip.npy"), CLIP)
    assert "cut short" in pipe(f"convert - clip.npy {RAW}", CLIP.tobytes()[:-1], status=1)[1]
    assert_enlarged(pipe(f"resample clip.npy - --layout tyxc {ENLARGE}", b"")[0], CLIP)


def test_an_image_with_a_header_through_a_pipe(pipe, scan):
    pipe("convert - out.npy", Path("in.nrrd").read_bytes())
    assert_array_equal(np.load("out.npy"), scan.voxels)
    assert "--raw-size" in pipe("resample - -", b"", status=2)[1]
