"""The progress bar and Ctrl-C, on a pseudo-terminal."""

import contextlib
import os
import pty
import re
import select
import signal
from pathlib import Path

import pytest

# Minutes of work that needs little memory or disk. The tests stop it long before its end.
LONG_JOB = (
    "resample in.nrrd out.nii.gz --size 1000 --rotate 10,20,30 --interp cubic --boundary mirror "
    "--type uint8 --device reference --threads 1 --max-memory 4M"
)
PATIENCE_SECONDS = 60


def read_some(terminal):
    """What the command shows next; nothing once it has ended."""
    assert select.select([terminal], [], [], PATIENCE_SECONDS)[0], "the command hangs"
    with contextlib.suppress(OSError):
        return os.read(terminal, 4096).decode()
    return ""


@contextlib.contextmanager
def on_terminal(start, words):
    terminal, stderr = pty.openpty()
    with start(words, stderr=stderr) as process:
        os.close(stderr)
        try:
            yield process, terminal
        finally:
            process.kill()
            os.close(terminal)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_erases_the_bar_and_keeps_the_old_output(start, scan, number):
    Path("out.nii.gz").write_text("an earlier result")
    with on_terminal(start, LONG_JOB) as (process, terminal):
        shown = read_some(terminal)
        process.send_signal(number)
        while more := read_some(terminal):
            shown += more
        assert process.wait(PATIENCE_SECONDS) == -number
    assert re.fullmatch(r"(\rresample \[[#.]+\] +\d+%[^\r\n]*)+\r +\r", shown)
    assert Path("out.nii.gz").read_text() == "an earlier result"
    assert sorted(os.listdir()) == ["in.nrrd", "out.nii.gz"]


def test_quiet_shows_no_bar(start, scan):
    """A second job starts later, so when it shows its bar the quiet one has had its chance."""
    with (
        on_terminal(start, f"{LONG_JOB} -q") as (quiet, quiet_terminal),
        on_terminal(start, LONG_JOB) as (_, terminal),
    ):
        for _ in range(3):
            assert "%" in read_some(terminal)
        quiet.terminate()
        assert read_some(quiet_terminal) == ""
