"""The benchmark, at a tiny size."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
import voxwarp as vw

BENCH = Path(__file__).parents[2] / "bench"


def test_a_sweep_runs_the_jobs_that_its_seed_draws_in_any_process(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    sweep, saved = importlib.import_module("sweep"), tmp_path / "sweep.json"
    flags = "sweep --seed 5 --jobs 6 --largest 20K --seconds 0.001 --peers SciPy --save"
    printed = subprocess.check_output(
        [sys.executable, BENCH / "run.py", *flags.split(), saved],
        env=os.environ | {"PYTHONPATH": str(Path(vw.__file__).parents[1])},
        text=True,
    )
    found = sweep.Sweep.load(saved)
    assert printed.endswith(f"{found.report()}\n\n{found.summary()}\n")

    def titles(seed):
        return [f"{n}: {sweep.draw(seed, n, 'cpu', 20 << 10).title}" for n in range(6)]

    assert [each.title for each in found.results] == titles(5) != titles(6)
    assert not any(each.ours.trouble or each.troubles() for each in found.results)
    assert any(each.peers for each in found.results)


def test_the_manual_takes_its_tables_from_saved_runs(monkeypatch):
    pytest.importorskip("matplotlib")
    monkeypatch.syspath_prepend(BENCH)
    publish = importlib.import_module("publish")
    page = "".join(f"<!-- {names} -->\nold\n<!-- end -->\n" for names in ("a b", "c", "d"))
    runs = [
        "cpu\n\n== b\n| h |\n|---|\n| 2 | a note\n\n== c\n1 ms\n",
        "== a\nms\n| h |\n|---|\n| 1 |\n",
    ]
    assert publish.updated(page, runs).split("<!-- end -->\n")[:3] == [
        "<!-- a b -->\n| h |\n|---|\n| 1 |\n| 2 |\n\n",
        "<!-- c -->\n```text\n1 ms\n```\n\n",
        "<!-- d -->\nold\n",
    ]
    with pytest.raises(SystemExit, match="also needs a run of a"):
        publish.updated(page, runs[:1])


def test_the_peers_agree_on_labels_and_on_missing_data():
    flags = "cpu masked-cpu --only labels|masked.rotate --trim 96 --seconds 0.001"
    printed = subprocess.check_output(
        [sys.executable, BENCH / "run.py", *flags.split()],
        env=os.environ | {"PYTHONPATH": str(Path(vw.__file__).parents[1])},
        text=True,
    )
    assert "labels label" in printed
    assert "masked rotate cubic" in printed
