"""The command and Python give the same answer to the same mistake, each in its own spelling."""

import re
import subprocess

import numpy as np
import pytest
import voxwarp as vw
from voxwarp import _native

FLAGS = {"dtype": "--type", "window": "--mean", "sigma": "--gaussian"}
COMMANDS = {"mean": "smooth", "gaussian": "smooth"}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = np.random.default_rng(0).random((4, 5, 6), "float32")
    vw.write("in.nrrd", vw.Image(values))
    vw.write("flat.nrrd", vw.Image(values[0]))
    vw.write("bytes.nrrd", vw.Image((200 * values).astype("uint8")))
    ones = np.ones(values.shape, "uint8")
    vw.write("near.nrrd", vw.Image(ones, origin=0.005))
    vw.write("far.nrrd", vw.Image(ones, origin=0.02))
    vw.write("small.nrrd", vw.Image(ones[1:]))
    np.save("bare.npy", ones)
    vw.write("placed.nrrd", vw.Image(values, spacing=2, origin=7))
    header, voxels = (tmp_path / "in.nrrd").read_bytes().split(b"\n\n", 1)
    (tmp_path / "stated.nrrd").write_bytes(header + b"\nnodata_value:=-9999\n\n" + voxels)


def flags_for(options):
    for name, value in options.items():
        yield FLAGS.get(name, "--" + name.replace("_", "-"))
        if value is not True:
            yield ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


@pytest.fixture
def answers(build_dir):
    """The two errors, of which the command's has its flags spelt as options. None for success."""

    def run(operation, source, options):
        words = [COMMANDS.get(operation, operation), source, "out.nrrd", *flags_for(options)]
        done = subprocess.run([build_dir / "bin/voxwarp", *words], capture_output=True, text=True)
        assert done.returncode in (0, 1, 2) and "`" not in done.stderr
        said = re.sub(r"--([a-z-]+)", lambda flag: flag[1].replace("-", "_"), done.stderr)
        try:
            getattr(vw, operation)(source, **options)
        except ValueError as error:
            assert "--" not in str(error)
            return said if done.returncode else None, str(error).replace("`", "")
        return said if done.returncode else None, None

    return run


@pytest.mark.parametrize(
    ("operation", "source", "options", "words"),
    [
        ("resample", "in", {"rotate": 30}, "rotate: one angle names no axis in 3D; .* 0,0,30"),
        ("resample", "in", {"rotate": (1, 2)}, "rotate: give three angles in 3D and one in 2D"),
        ("resample", "flat", {"rotate": (0, 0, 30)}, "not 3 in 2D"),
        ("resample", "in", {"threads": 2000}, "2000 threads .* 1 to 1024"),
        ("mean", "in", {"window": 3, "threads": 2000}, "2000 threads .* 1 to 1024"),
        ("resample", "in", {"kernel_radius": 2}, "kernel_radius would have no effect; .* lanczos"),
        ("resample", "in", {"interp": "welch", "kernel_sigma": 1}, "needs interp gaussian"),
        ("resample", "in", {"interp": "cubic", "kernel_alpha": 2}, "kernel_alpha would have no"),
        ("resample", "in", {"interp": "cubic", "kernel_a": -0.5}, "needs interp keys"),
        ("resample", "in", {"interp": "keys", "kernel_a": 0}, "kernel_a must be below 0"),
        ("resample", "in", {"interp": "keys", "kernel_a": 1}, "below 0"),
        ("resample", "in", {"interp": "qubic"}, "is unknown; did you mean 'cubic'"),
        ("resample", "in", {"interp": ("label", "linear", "linear")}, "takes all axes at once"),
        ("resample", "in", {"boundary": "crop"}, "'crop' is unknown"),
        ("mean", "in", {"window": 3, "boundary": "fill"}, "'fill' is unknown"),
        ("resample", "in", {"ties": "half-or-zero"}, "is unknown"),
        ("resample", "in", {"min_weight": 0.2}, "min_weight would have no effect; it needs nodata"),
        ("gaussian", "in", {"sigma": 1, "min_weight": 0.2}, "min_weight would have no effect"),
        ("resample", "in", {"nodata": 0, "min_weight": 2}, "must be from 0 to 1"),
        ("resample", "in", {"mask": "far.nrrd"}, "mask .* grid"),
        ("resample", "in", {"mask": "small.nrrd"}, "mask .* grid"),
        ("resample", "bytes", {"nodata": -1}, "cannot hold the no-data value -1"),
        ("resample", "bytes", {"fill": 300}, "300"),
        ("resample", "in", {"scale": 2, "size": 4}, "scale"),
        ("resample", "in", {"orient": "LLS"}, "LLS"),
        ("resample", "in", {"spacing": "2um"}, "unit"),
        ("resample", "in", {"alpha": True}, "alpha"),
        ("gradient", "stated", {}, "says that -9999 is missing data"),
        ("gradient", "in", {"boundary": "constant"}, "boundar"),
    ],
)
def test_both_refuse(answers, operation, source, options, words):
    for answer in answers(operation, f"{source}.nrrd", options):
        assert answer and re.search(words, answer)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("in", {"rotate": 0}),
        ("flat", {"rotate": 30}),
        ("in", {"threads": 1024}),
        ("in", {"interp": ("linear", "linear", "lanczos"), "kernel_radius": 2}),
        ("in", {"mask": "near.nrrd", "min_weight": 0.2}),
        ("placed", {"mask": "bare.npy"}),
        ("stated", {"min_weight": 0.2}),
    ],
)
def test_both_accept(answers, source, options):
    assert answers("resample", f"{source}.nrrd", options) == (None, None)


@pytest.mark.parametrize(
    ("dtype", "options", "expected"),
    [
        ("float16", {}, "float16"),
        ("int16", {}, "float32"),
        ("int32", {}, "float64"),
        ("int16", {"precision": "double"}, "float64"),
        ("int32", {"precision": "single"}, "float32"),
    ],
)
def test_both_sample_into_the_same_type(voxwarp, dtype, options, expected):
    options, points = options | {"interp": "linear"}, np.ones((4, 3))
    np.save("in.npy", np.arange(210).reshape(5, 6, 7).astype(dtype))
    np.save("points.npy", points)
    voxwarp("sample", "in.npy", "points.npy", "out.npy", *flags_for(options))
    assert np.load("out.npy").dtype == vw.sample("in.npy", points, **options).dtype == expected


def test_a_lazy_job_is_refused_before_it_is_computed():
    lazy = pytest.importorskip("dask.array").ones((8, 8), chunks=4)
    for unused in {"min_weight": 0.2}, {"kernel_radius": 2}:
        with pytest.raises(ValueError, match="would have no effect"):
            vw.resize(lazy, 4, **unused)
    assert vw.resize(lazy, 4, mask=np.ones((8, 8)), min_weight=0.2).compute().all()


def test_a_masked_array_takes_min_weight_even_if_nothing_is_masked():
    assert vw.resize(np.ma.ones((8, 8)), 4, fill=0, min_weight=0.2).all()


def test_the_library_names_each_enumeration_without_gaps():
    names = _native.enumerations()
    assert len(names) == 18 and names["boundary"]["mirror"] == 3
    for values in map(list, map(dict.values, names.values())):
        assert len(values) > 2 and values == list(range(values[0], values[0] + len(values)))
