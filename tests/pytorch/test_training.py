"""The example of registration, and the benchmark's rows of training at a tiny scale."""

import importlib
import os
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from tensors import torch

ROOT = Path(__file__).resolve().parents[2]


def test_the_phantoms_are_registered_without_a_fold(tmp_path, monkeypatch):
    picture = tmp_path / "register.png"
    monkeypatch.setattr(sys, "argv", ["register.py", str(picture), "20"])
    found = runpy.run_path(str(ROOT / "examples/register.py"), run_name="__main__")
    moving, fixed, field, losses = (found[name] for name in ("moving", "fixed", "field", "losses"))
    assert losses[-1] < losses[0] / 5
    assert (found["warp"](moving, field) - fixed).norm() < (moving - fixed).norm() / 3
    assert found["determinant"].min() > 0
    assert picture.read_bytes().startswith(b"\x89PNG")

    mirror = torch.zeros(1, 3, 4, 4, 4)
    mirror[:, 2] = -2 * torch.arange(4)
    assert (found["jacobian_determinant"](mirror) == -1).all()


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    names = "training", "training_jobs", "chart"
    yield SimpleNamespace(**{name: importlib.import_module(name) for name in names})
    torch.use_deterministic_algorithms(False)


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")  # torch-interpol's
@pytest.mark.parametrize("seed", [None, 1])
def test_every_row_agrees_with_its_peer_and_reaches_the_chart(bench, seed):
    pytest.importorskip("interpol")
    jobs, training = bench.training_jobs, bench.training
    sizes = jobs.Sizes(seed, scale=0.05)
    for rows in jobs.gpu_rows(sizes, 20), jobs.cpu_rows(sizes):
        measured = [(row, training.run_row(row, "cpu", False, 0, 1)) for row in rows]
        drawn = {
            row.workload: row.speed_up
            for row in bench.chart.rows_in(training.table(measured)).values()
        }
        expected = {row.title: training.speed_up(figures) for row, figures in measured}
        assert len(drawn) == len(rows)
        assert drawn == pytest.approx(expected, rel=0.011)  # each time has three digits


def test_a_wrong_gradient_fails_its_row(bench):
    jobs = bench.training_jobs

    def build(shape):
        image = torch.randn(shape, requires_grad=True)
        return jobs.Job(
            jobs.Call(lambda x: x + x.detach(), image), jobs.Call(lambda x: 2 * x, image)
        )

    with pytest.raises(AssertionError, match=r"PyTorch disagrees on .* of gradient 1"):
        bench.training.run_row(jobs.Row("wrong", (50,), build), "cpu", False, 0, 1)


def crash(shape):
    os._exit(1)


def test_the_rows_after_a_crash_still_run(bench, capsys):
    jobs = bench.training_jobs
    rows = [jobs.Row("crash", (1,), crash), jobs.Row("sound", (1, 1, 5, 6, 7), jobs.grid_sample)]
    with pytest.raises(SystemExit, match="1 of 2 rows failed"):
        bench.training.race(rows, "cpu", False, 0)
    assert list(bench.chart.rows_in(capsys.readouterr().out)) == ["sound"]
