"""PyTorch, CuPy and JAX arrays, for those that are installed, on the CPU and on a GPU."""

import contextlib
import functools
import gc
import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_allclose, assert_array_equal
from voxwarp import ndimage, nnunet

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

VOLUME = np.random.default_rng(0).random((40, 50, 60), "f4")
POINTS = np.random.default_rng(1).uniform(-2, 45, (20, 70, 3)).astype("f4")
FIELD = np.random.default_rng(2).uniform(-3, 3, (3, 20, 25, 30)).astype("f4")
TILT = np.eye(3) + 0.05
VALID = np.random.default_rng(3).random(VOLUME.shape) > 0.1
NODES = [np.arange(n) ** 1.1 for n in VOLUME.shape]


def need_cuda():
    if not any(each.id.startswith("cuda") for each in vw.devices()):
        pytest.skip("this machine has no cuda GPU")


def carriers(kind):
    """How to move an array to that framework and place, and back."""
    if kind == "numpy":
        return np.asarray, np.asarray
    name, place = kind.split("-")
    if place == "cuda":
        need_cuda()
    module = pytest.importorskip(name)
    if name == "torch":
        return lambda a: module.from_numpy(a).to(place), lambda a: a.cpu().numpy()
    if name == "cupy":
        return module.asarray, module.asnumpy
    return lambda a: module.device_put(a, module.devices(place)[0]), np.asarray


def by_sampler(a, points, **keywords):
    """The reference has no samplers."""
    if keywords.get("device") == "reference":
        return vw.sample(a, points, **keywords)
    return vw.Sampler(a, **keywords)(points)


ON_GPU = ["torch-cuda", "cupy-cuda", "jax-cuda"]
KINDS = ["torch-cpu", "jax-cpu", *ON_GPU]
OPERATIONS = {
    "affine": lambda a, p, **k: vw.affine(a, TILT, -2, interp="cubic", **k),
    "view": lambda a, p, **k: vw.affine(a.swapaxes(0, 2)[::2], TILT, 1, boundary="wrap", **k),
    "resize": lambda a, p, **k: vw.resize(a, (70, 33), channel_axis=0, interp="bspline2", **k),
    "sample": lambda a, p, **k: vw.sample(a, p, interp="cubic", **k),
    "host points": lambda a, p, **k: vw.sample(a, POINTS, **k),
    "Sampler": lambda a, p, **k: by_sampler(a, p, interp="cubic", **k),
    "rectilinear": lambda a, p, **k: by_sampler(a, p, axes=NODES, **k),
    "coefficients": lambda a, p, **k: vw.spline_coefficients(a, **k),
    "gradient": lambda a, p, **k: vw.gradient(a, "central", "both", **k),
    "mean": lambda a, p, **k: vw.mean(a, (3, 40, 7), **k),
    "gaussian": lambda a, p, **k: vw.gaussian(a, 1.5, channel_axis=1, **k),
    "shrink": lambda a, p, **k: vw.shrink(a, 3, **k),
    "argmax": lambda a, p, **k: vw.resize_argmax(a, (100, 120), **k),
    "image": lambda a, p, **k: vw.resample(vw.Image(a), spacing=0.8, rotate=(5, 0, 9), **k).array,
}


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_result_is_the_references_in_the_same_kind_of_array(kind, operation):
    there, back = carriers(kind)
    array = there(VOLUME)
    found = OPERATIONS[operation](array, there(POINTS))
    assert (type(found), found.device) == (type(array), array.device)
    expected = OPERATIONS[operation](VOLUME, POINTS, device="reference")
    assert_allclose(back(found), expected, rtol=0, atol=1e-5, strict=True)
    assert_array_equal(back(array), VOLUME)


@pytest.mark.parametrize("kind", KINDS)
def test_what_suits_the_values_is_chosen_where_they_lie(kind):
    there, back = carriers(kind)
    labels = np.int32([0, 10, 50, 90])[(VOLUME[::5, ::5, ::5] * 4).astype(int)]
    labels = labels.repeat(5, 0).repeat(5, 1).repeat(5, 2)
    speck = np.zeros((70, 600, 600), "u1")
    speck[41, 7:9, 590:592] = 200
    ct = np.where(labels > 0, 40, -1000).astype("f4") + 20 * VOLUME
    cases = (labels, {}), (speck, {}), (ct, {}), (ct, {"fill": "min", "spacing": 3})
    for voxels, options in cases:
        options = {"spacing": 0.9, "rotate": (0, 0, 1)} | options
        found = vw.resample(vw.Image(there(voxels)), **options).array
        expected = vw.resample(vw.Image(voxels), device="cpu", **options).array
        assert np.mean(abs(back(found) - expected) > 0.02) < 1e-5  # but for ties
        assert back(found).max() == pytest.approx(expected.max(), abs=0.02)


@pytest.mark.parametrize("kind", ["torch-cpu", "torch-cuda", "cupy-cuda"])
def test_true_bytes_count_as_one(kind):
    there, back = carriers(kind)
    as_bytes = there(np.full((6, 6), 255, "u1"))
    as_bool = as_bytes.view(there(np.zeros(1, bool)).dtype)
    assert_array_equal(back(vw.mean(as_bool, 3, dtype="float32")), 1)


@pytest.mark.parametrize("kind", KINDS)
def test_other_types_the_drop_in_and_files(kind, tmp_path):
    there, back = carriers(kind)
    assert_array_equal(
        back(vw.resize(there(VOLUME > 0.5), (80, 100, 120), interp="nearest"))[::2, ::2, ::2],
        VOLUME > 0.5,
    )
    assert_array_equal(
        back(vw.resize(there(VOLUME), VOLUME.shape, dtype="float16")), VOLUME.astype("f2")
    )
    assert_allclose(back(ndimage.rotate(there(VOLUME), 20)), ndimage.rotate(VOLUME, 20), atol=2e-5)
    assert_allclose(back(ndimage.zoom(there(np.ones((2,) * 4, "f4")), 2)), np.ones((4,) * 4), 1e-5)
    points = np.moveaxis(POINTS, -1, 0)
    found = ndimage.map_coordinates(there(VOLUME), [there(each) for each in points])
    assert_allclose(back(found), ndimage.map_coordinates(VOLUME, points), atol=2e-5)
    vw.write(tmp_path / "a.nrrd", there(VOLUME))
    assert_array_equal(vw.read(tmp_path / "a.nrrd").array, VOLUME)


@pytest.mark.parametrize("kind", ["torch-cpu", "torch-cuda", "cupy-cuda"])
def test_out(kind):
    there, back = carriers(kind)
    values, out = there(np.float32([1, 2, 3, 4])), there(np.zeros(8, "f4"))
    vw.affine(values, 1, -1, out=out[::2])
    assert vw.affine(values, 1, -1, out=values) is values
    assert back(values).tolist() == back(out)[::2].tolist() == [0, 1, 2, 3]
    with pytest.raises(TypeError, match="out"):
        vw.affine(values, 1, out=np.zeros(4, "f4"))


@pytest.mark.parametrize("kind", ["torch-cpu", "torch-cuda"])
def test_torch_has_bfloat16(kind):
    tensor, torch = carriers(kind)[0](VOLUME), sys.modules["torch"]
    assert torch.equal(vw.resize(tensor, VOLUME.shape, dtype=torch.bfloat16), tensor.bfloat16())
    halved = vw.resize(tensor.bfloat16(), 20)
    assert torch.equal(halved, vw.resize(tensor.bfloat16().float(), 20).bfloat16())
    assert vw.resize(tensor.bfloat16().requires_grad_(), 20).dtype == torch.bfloat16


@pytest.mark.parametrize("kind", ["jax-cpu", "jax-cuda"])
def test_jax_has_bfloat16_and_refuses_what_it_cannot_do(kind):
    array, jax = carriers(kind)[0](VOLUME), sys.modules["jax"]
    assert (
        vw.resize(array, VOLUME.shape, dtype=jax.numpy.bfloat16) == array.astype("bfloat16")
    ).all()
    with pytest.raises(TypeError, match="jit"):
        jax.jit(lambda a: vw.resize(a, 20))(array)
    with pytest.raises(TypeError, match="out"):
        vw.affine(array, 1, out=array)
    with pytest.raises(TypeError, match="x64"):
        vw.resize(array, 20, dtype="float64")


@pytest.mark.parametrize("kind", ["jax-cpu", "jax-cuda"])
def test_a_jax_array_in_another_layout(kind):
    array, jax = carriers(kind)[0](VOLUME), sys.modules["jax"]
    layouts = pytest.importorskip("jax.experimental.layout")
    turned = layouts.Format(layouts.Layout(major_to_minor=(2, 0, 1)), array.sharding)
    array = jax.jit(lambda a: a + 0, out_shardings=turned)(array)
    assert array.format.layout.major_to_minor == (2, 0, 1)
    assert_allclose(vw.affine(array, TILT), vw.affine(VOLUME, TILT), atol=1e-5)


class OnlyDlpack:
    def __init__(self, array, device=None):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = (lambda: device) if device else array.__dlpack_device__


@pytest.mark.parametrize("kind", ["numpy", "torch-cuda"])
def test_an_array_that_offers_only_dlpack(kind):
    array = carriers(kind)[0](VOLUME)[:, ::2]
    expected = vw.affine(VOLUME[:, ::2], TILT)
    for found in vw.affine(OnlyDlpack(array), TILT), vw.resample(vw.Image(OnlyDlpack(array))).array:
        found = found.get() if hasattr(found, "get") else carriers(kind)[1](found)
        assert_allclose(found, expected, atol=1e-5)
        expected = VOLUME[:, ::2]


def test_memory_of_rocm_is_refused_by_name(monkeypatch):
    with pytest.raises(TypeError, match="a is on a ROCm device"):
        vw.affine(OnlyDlpack(VOLUME, device=(10, 0)), TILT)
    torch = pytest.importorskip("torch")

    class OnGpu(torch.Tensor):
        is_cuda = True

    monkeypatch.setattr(torch.version, "hip", "6.2")
    with pytest.raises(TypeError, match="a is on a ROCm device"):
        vw.affine(torch.ones(4, 4, 4).as_subclass(OnGpu), TILT)


@pytest.mark.parametrize("kind", ["torch-cpu", "torch-cuda"])
def test_antialias_equals_pytorchs(kind):
    there, back = carriers(kind)
    planes, interpolate = there(VOLUME.astype("f8")), sys.modules["torch"].nn.functional.interpolate
    for shape in ((25, 20), (7, 13), (17, 90)):
        expected = interpolate(planes[None], shape, mode="bilinear", antialias=True)[0]
        found = vw.resize(planes, shape, antialias=True, channel_axis=0)
        assert_allclose(back(found), back(expected), rtol=0, atol=1e-11)


@pytest.mark.parametrize("kind", KINDS)
def test_gradients_are_in_the_arrays_order(kind):
    there, back = carriers(kind)
    for a, channel_axis in ((VOLUME, None), (FIELD / 3, 0), (np.stack([VOLUME, -VOLUME], -1), -1)):
        array, points, how = there(a), there(POINTS), {"channel_axis": channel_axis}
        expected = vw.sample(a, POINTS, gradient=True, device="reference", **how)
        for found in (
            vw.sample(array, points, gradient=True, **how),
            vw.Sampler(array, **how)(points, gradient=True),
        ):
            for ours, theirs in zip(found, expected, strict=True):
                assert (type(ours), ours.device) == (type(array), array.device)
                assert_allclose(back(ours), theirs, rtol=0, atol=1e-5, strict=True)


@pytest.mark.parametrize("kind", KINDS)
def test_a_samplers_results_are_where_its_points_are(kind):
    there, back = carriers(kind)
    place, points = kind.split("-")[1], there(POINTS)
    expected = vw.sample(VOLUME, POINTS, interp="cubic", device="reference")
    for array in (VOLUME, there(VOLUME)):
        with vw.Sampler(array, "cubic", device=place) as sampler:
            assert sampler.device.startswith(place)
            theirs, numpys = sampler(points), sampler(POINTS)
        assert (type(theirs), theirs.device) == (type(points), points.device)
        assert type(numpys) is np.ndarray
        for found in (back(theirs), numpys):
            assert_allclose(found, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("kind", ON_GPU)
def test_threads_share_a_sampler_on_a_gpu(kind):
    there, back = carriers(kind)
    sampler = vw.Sampler(there(VOLUME), "cubic")
    batches = [there(POINTS + np.float32(i / 7)) for i in range(40)]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda points: back(sampler(points)), batches))
    for values, points in zip(found, batches, strict=True):
        assert_array_equal(values, back(sampler(points)))


@pytest.mark.parametrize("mask_kind", ["numpy", *KINDS])
@pytest.mark.parametrize("kind", ["numpy", *KINDS])
def test_a_mask_may_be_of_any_kind_and_in_any_place(kind, mask_kind):
    (there, back), (mask_there, _) = carriers(kind), carriers(mask_kind)
    array, points = there(VOLUME), there(POINTS)
    for name in ("sample", "Sampler", "affine"):
        expected = OPERATIONS[name](VOLUME, POINTS, mask=VALID, min_weight=0.61, device="reference")
        assert np.isnan(expected).any()
        for mask in (VALID, VALID.astype("f4")):
            found = OPERATIONS[name](array, points, mask=mask_there(mask), min_weight=0.61)
            assert_allclose(back(found), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("interp", ["linear", "cubic"])
@pytest.mark.parametrize("kind", ON_GPU)
def test_textures_keep_their_promise(kind, interp):
    there, back = carriers(kind)
    rgba = np.stack([VOLUME, 1 - VOLUME, VOLUME**2, VOLUME[::-1]], -1)
    for a, channel_axis in ((VOLUME, None), (rgba, -1)):
        how = {"interp": interp, "channel_axis": channel_axis}
        for operation in (vw.sample, by_sampler, lambda a, p, **k: vw.affine(a, TILT, -2.013, **k)):
            found = back(operation(there(a), there(POINTS), precision="texture", **how))
            error = np.abs(found - operation(a, POINTS, device="reference", **how)).max()
            assert 1e-5 < error <= 5e-2  # the lower bound shows that a texture unit did the work


def through(field, make=vw.Transform.from_field):
    return make(vw.Image(field, spacing=2, layout="czyx"))


def warped(volume, transform, **keywords):
    return vw.resample(vw.Image(volume), transform=transform, **keywords).array


@pytest.mark.parametrize("make", [vw.Transform.from_field, vw.Transform.from_bspline])
@pytest.mark.parametrize("kind", KINDS)
def test_a_field_may_be_of_any_kind_and_in_any_place(kind, make):
    there, back = carriers(kind)
    theirs, numpys = through(there(FIELD), make), through(FIELD, make)
    expected = warped(VOLUME, numpys, device="reference")
    for found in (
        back(warped(there(VOLUME), theirs)),
        back(warped(there(VOLUME), numpys)),
        warped(VOLUME, theirs),
        warped(VOLUME, pickle.loads(pickle.dumps(theirs))),
    ):
        assert_allclose(found, expected, rtol=0, atol=1e-5)
    assert_allclose(theirs(POINTS), numpys(POINTS), rtol=0, atol=1e-10)


def test_a_field_is_awaited_on_its_own_stream_and_may_go_after_the_call():
    """The field is CuPy's and the image PyTorch's, so each has a stream of its own."""
    (to_cupy, _), (to_torch, back) = carriers("cupy-cuda"), carriers("torch-cuda")
    volume, field = to_torch(VOLUME), to_cupy(FIELD)
    slow = to_cupy(np.full((8192, 8192), 1 / 8192, "f4"))
    expected = back(warped(volume, through(field)))
    with sys.modules["cupy"].cuda.Stream(non_blocking=True):
        for _ in range(3):
            for _ in range(10):
                slow = slow @ slow
            found = warped(volume, through(field * (1 + 0 * slow[0, 0])))
            sys.modules["cupy"].zeros_like(field)  # takes the memory that the field gave back
            assert_array_equal(back(found), expected)


@pytest.mark.parametrize("interp", ["linear", "cubic"])
@pytest.mark.parametrize("kind", ON_GPU)
def test_work_queues_behind_a_slow_producer_on_the_callers_stream(kind, interp):
    there, back = carriers(kind)
    module = sys.modules[kind.split("-")[0]]
    array, slow = there(VOLUME), there(np.full((8192, 8192), 1 / 8192, "f4"))
    expected = back(vw.affine(array, TILT, interp=interp))
    stream = contextlib.nullcontext()  # JAX's own is never the default one
    if kind != "jax-cuda":
        stream = (
            module.cuda.stream(module.cuda.Stream())
            if kind == "torch-cuda"
            else module.cuda.Stream(non_blocking=True)
        )
    with stream:
        for factor in (
            2,
            4,
            8,
        ):  # the later rounds find their memory pooled, so nothing waits for it
            for _ in range(10):
                slow = slow @ slow
            produced = array * (factor + 0 * slow[0, 0])
            found = vw.affine(produced, TILT, interp=interp) / factor
            del produced
            assert_array_equal(back(found), expected)


@pytest.mark.parametrize("kind", ON_GPU)
def test_nothing_passes_through_the_host(kind, tmp_path):
    """The profiler sees every copy in the process. Cubic reads back one flag of 8 bytes."""
    there, _ = carriers(kind)
    profiler = pytest.importorskip("torch.profiler")
    array, points = there(VOLUME), there(POINTS)

    def trace(source):
        with profiler.profile(activities=[profiler.ProfilerActivity.CUDA]) as profile:
            for name in ("affine", "resize", "sample"):
                OPERATIONS[name](source, points if source is array else POINTS, device="cuda")
        profile.export_chrome_trace(str(tmp_path / "trace.json"))
        events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
        copies = [
            e["args"]["bytes"]
            for e in events
            if e["name"].startswith(("Memcpy HtoD", "Memcpy DtoH"))
        ]
        return sum(e["name"] == "vw_main" for e in events), sum(copies)

    assert trace(VOLUME)[1] > VOLUME.nbytes
    trace(array)
    kernels, copied = trace(array)
    assert kernels >= 8
    assert copied <= 64


@pytest.mark.parametrize("kind", ON_GPU)
def test_ten_thousand_calls_leak_nothing(kind):
    there, back = carriers(kind)
    runtime = pytest.importorskip("cupy").cuda.runtime
    array, points = there(VOLUME), there(POINTS)

    def used_after(rounds):
        for _ in range(rounds):
            OPERATIONS["affine"](array, points)
            back(vw.sample(array, points)[0, 0])
        for _ in range(rounds // 10):
            back(OPERATIONS["Sampler"](array, points)[0, 0])
        gc.collect()
        resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
        return np.array([-runtime.memGetInfo()[0], resident_pages * os.sysconf("SC_PAGE_SIZE")])

    # The card's figure counts other processes too, so a disturbed measurement is made again.
    for _ in range(3):
        growth = np.diff([used_after(1000) for _ in range(6)], axis=0)
        if not growth[:, 0].any():
            break
    assert growth[:, 0].sum() <= 0
    # JAX's own heap grows by a megabyte now and then, but a leak would show in every stretch.
    assert np.median(growth[:, 1]) < 2000 * 100


FORK_AFTER_TORCH = """
import os, numpy, torch, voxwarp
torch.zeros(1, device="cuda")
if os.fork() == 0:
    try:
        voxwarp.resize(numpy.ones(4), 8, device="cuda")
    except RuntimeError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""


def test_a_context_that_a_framework_made_before_a_fork_gets_a_clear_error():
    carriers("torch-cuda")
    environment = os.environ | {"PYTHONPATH": str(Path(vw.__file__).parent.parent)}
    command = [sys.executable, "-c", FORK_AFTER_TORCH]
    assert "fork" in subprocess.check_output(command, env=environment, text=True, timeout=120)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (5, 1, 1)])
@pytest.mark.parametrize("kind", KINDS)
def test_logits_are_exported_from_where_they_lie(kind, spacing):
    export = functools.partial(nnunet.logits_to_labels, new_shape=(32, 64, 64), new_spacing=1)
    logits = FIELD.astype("f2")
    found = export(carriers(kind)[0](logits), current_spacing=spacing)
    assert_array_equal(found, export(logits, current_spacing=spacing, device="cpu"), strict=True)


@pytest.mark.parametrize("kind", ["torch-cpu", "torch-cuda"])
def test_argmax_of_bfloat16(kind):
    there, back = carriers(kind)
    scores = there(FIELD).bfloat16()
    expected = vw.resize(scores, (40, 50, 60), channel_axis=0).argmax(0)
    assert_array_equal(
        back(vw.resize_argmax(scores, (40, 50, 60), round_to="bfloat16")), back(expected)
    )


def test_a_cuda_graph_captures_a_call_that_is_only_launches():
    need_cuda()
    torch = pytest.importorskip("torch")
    a, points = torch.from_numpy(VOLUME).cuda(), torch.from_numpy(POINTS).cuda()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        moved = vw.affine(a, TILT)
        with pytest.raises(RuntimeError, match=r"cannot be captured.*voxwarp\.torch"):
            vw.affine(a, TILT, interp="cubic")
        values = vw.sample(moved, points)
    a += 1
    graph.replay()
    assert torch.equal(values, vw.sample(vw.affine(a, TILT), points))
