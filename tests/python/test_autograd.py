"""An argument that needs gradients is refused wherever none would reach it."""

import contextlib
import functools
import inspect
import sys
import typing
from types import SimpleNamespace

import numpy as np
import pytest
import voxwarp as vw
from numpy.testing import assert_array_equal
from voxwarp import ndimage, nnunet
from voxwarp._core import _frameworks

pytestmark = pytest.mark.usefixtures("on_the_cpu")

A = np.random.default_rng(0).random((6, 7), "f4")
IMAGE, SERIES = vw.Image(A), vw.Image(A[None], layout="tyx")
POINTS = [[1.5, 2.0], [3.0, 4.25]]
SHIFT = [[1.0, 0.0, 0.5], [0.0, 1.0, 0.25]]
FIELD = np.full((6, 7, 2), 0.5)

# The argument that the error names, and a call that makes its tensor with `t`.
NUMBERS = [
    ("offset", lambda t: vw.affine(A, 1, t([0.5, 1.0]))),
    ("offset", lambda t: vw.affine(A, 1, t(0.5))),
    ("offset", lambda t: vw.affine(A, 1, (t(0.5), 1))),
    ("matrix", lambda t: vw.affine(A, t(SHIFT))),
    ("matrix", lambda t: vw.affine(A, [[t(0.5), 0], [0, 1]])),
    ("fill", lambda t: vw.affine(A, 1, 2, fill=t(0.5))),
    ("nodata", lambda t: vw.affine(A, 1, nodata=t(0.5))),
    ("kernel_sigma", lambda t: vw.resize(A, 4, interp="gaussian", kernel_sigma=t(0.5))),
    ("sigma", lambda t: vw.gaussian(A, t(0.5))),
    ("sigma", lambda t: vw.gaussian(IMAGE, [t(0.5), 1]).array),
    ("spacing", lambda t: vw.Image(A, t([0.5, 1.0])).spacing),
    ("direction", lambda t: vw.Image(A, direction=t(np.eye(2))).direction),
    ("spacing", lambda t: vw.resample(IMAGE, spacing=t(0.5)).array),
    ("scale", lambda t: vw.resample(IMAGE, scale=t(0.5)).array),
    ("origin", lambda t: vw.resample(IMAGE, origin=t([0.5, 1.0])).array),
    ("rotate", lambda t: vw.resample(IMAGE, rotate=t(5.0)).array),
    ("translate", lambda t: vw.resample(IMAGE, translate=t([0.5, 1.0])).array),
    ("transform", lambda t: vw.resample(IMAGE, transform=t(SHIFT)).array),
    ("transform", lambda t: vw.resample(IMAGE, transform=[SHIFT, t(SHIFT)]).array),
    ("transform", lambda t: vw.resample(IMAGE, transform=[t(row) for row in SHIFT]).array),
    ("transform", lambda t: vw.resample(IMAGE, transform=[[t(1.0), 0, 1], [0, 1, 0]]).array),
    ("frame_transforms", lambda t: vw.resample(SERIES, frame_transforms=t([SHIFT])).array),
    ("matrix", lambda t: vw.Transform.from_matrix(t(SHIFT)).matrix),
    ("points", lambda t: vw.Transform(SHIFT)(t(POINTS))),
    ("points", lambda t: vw.sample(A, [t(point) for point in POINTS])),
    ("axes", lambda t: vw.sample(A, POINTS, [range(6), t(np.arange(7.0))])),
    ("matrix", lambda t: ndimage.affine_transform(A, t(SHIFT))),
    ("shift", lambda t: ndimage.shift(A, t(0.5))),
    ("zoom", lambda t: ndimage.zoom(A, t(2.0))),
    ("angle", lambda t: ndimage.rotate(A, t(5.0))),
    ("cval", lambda t: ndimage.shift(A, 2, mode="nearest", cval=t(0.5))),
    ("new_spacing", lambda t: nnunet.logits_to_labels(A[None, None], 5, 1, t(2.0))),
]
ARRAYS = [
    ("a", lambda t: vw.spline_coefficients(t(A))),
    ("a", lambda t: vw.gaussian(vw.Image(t(A)), 1).array),
    ("mask", lambda t: vw.mean(A, 3, mask=t(A))),
    ("points", lambda t: vw.sample(A, t(POINTS))),
    ("points", lambda t: vw.Sampler(A)(t(POINTS))),
    ("image", lambda t: vw.Transform.from_field(vw.Image(t(FIELD), layout="yxc"))(POINTS)),
    ("input", lambda t: ndimage.shift(t(A), 1)),
    ("coordinates", lambda t: ndimage.map_coordinates(A, [np.ones(2), t([1.0, 2.0])])),
]


class Tensor(np.ndarray):
    """As much of PyTorch's as the refusal asks of it, for where PyTorch is not installed."""

    __module__ = "torch"
    requires_grad = True

    def is_neg(self):
        return True  # so that no call on it is recorded


@pytest.fixture(params=["torch", "stand-in"])
def torch(request, monkeypatch):
    if request.param == "torch":
        return pytest.importorskip("torch")
    module = SimpleNamespace(
        Tensor=Tensor,
        tensor=lambda values, requires_grad: np.array(values).view(Tensor),
        is_grad_enabled=lambda: True,
        autograd=SimpleNamespace(
            forward_ad=SimpleNamespace(unpack_dual=lambda _: SimpleNamespace(tangent=None))
        ),
    )

    @contextlib.contextmanager
    def no_grad():
        monkeypatch.setattr(module, "is_grad_enabled", lambda: False)
        yield

    module.no_grad = no_grad
    monkeypatch.setitem(sys.modules, "torch", module)
    monkeypatch.setitem(vars(_frameworks.BY_PACKAGE["torch"]), "module", module)
    return module


@pytest.mark.parametrize(("name", "call"), NUMBERS + ARRAYS)
def test_each_argument_is_refused_by_name(torch, name, call):
    with pytest.raises(ValueError, match=f"no autograd here.* would reach {name};") as caught:
        call(functools.partial(torch.tensor, requires_grad=True))
    assert "detach" not in str(caught.value)


def required_arguments(folder):
    """For each public function that takes any number, arguments with which it works."""
    vectors = vw.Image(FIELD, layout="yxc")
    spacings = {"new_shape": (2, 3, 4), "current_spacing": (1, 1, 1), "new_spacing": (1, 1, 1)}
    return {
        vw.affine: {"a": A, "matrix": 1},
        vw.resize: {"a": A, "shape": 4},
        vw.resize_argmax: {"scores": A, "shape": 4},
        vw.spline_coefficients: {"a": A},
        vw.sample: {"a": A, "points": POINTS},
        vw.Sampler: {"a": A},
        vw.Sampler(A): {"points": POINTS},
        vw.gradient: {"a": A},
        vw.mean: {"a": A, "window": 3},
        vw.gaussian: {"a": A, "sigma": 1},
        vw.shrink: {"a": A, "factor": 2},
        vw.resample: {"image": IMAGE},
        vw.compose: {"transform": SHIFT, "like": IMAGE},
        vw.jacobian: {"transform": SHIFT, "like": IMAGE},
        vw.write: {"path": folder / "a.nrrd", "image": IMAGE},
        vw.set_num_threads: {"threads": None},
        vw.Image: {"array": A},
        vw.Transform: {"matrix": SHIFT},
        vw.Transform(SHIFT): {"points": POINTS},
        vw.Transform.from_field: {"image": vectors},
        vw.Transform.from_bspline: {"image": vectors},
        vw.Transform.from_chain: {"transforms": [SHIFT]},
        ndimage.affine_transform: {"input": A, "matrix": np.eye(2)},
        ndimage.shift: {"input": A, "shift": 1},
        ndimage.zoom: {"input": A, "zoom": 2},
        ndimage.rotate: {"input": A, "angle": 5},
        ndimage.map_coordinates: {"input": A, "coordinates": POINTS},
        ndimage.spline_filter: {"input": A},
        ndimage.spline_filter1d: {"input": A},
        nnunet.resample_data_or_seg_to_shape: {"data": A[None, None], **spacings},
        nnunet.logits_to_labels: {"logits": A[None, None], **spacings},
    }


def keywords_of(function):
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is not parameter.VAR_KEYWORD:
            yield name
        else:
            owner = function.__init__ if inspect.isclass(function) else function
            (options,) = typing.get_args(
                eval(parameter.annotation, inspect.unwrap(owner).__globals__)
            )
            yield from options.__annotations__


def test_no_argument_of_any_function_takes_a_tensor_that_needs_gradients(tmp_path):
    torch, dask = pytest.importorskip("torch"), pytest.importorskip("voxwarp.dask")
    calls = required_arguments(tmp_path)
    without_numbers = {"Device", "devices", "get_num_threads", "read", "release_memory"}
    assert {getattr(vw, name) for name in set(vw.__all__) - without_numbers} <= set(calls)
    for name in set(dask.__all__) - {"read", "write"}:
        calls[getattr(dask, name)] = calls[getattr(vw, name)]
    values = [1.0, [1.0, 1.0], [1.0, 1.0, 1.0], SHIFT, A]
    taken = set()
    for function, required in calls.items():
        function(**required)
        for name in keywords_of(function):
            for value in values:
                tensor = torch.tensor(value, requires_grad=True)
                for given in tensor, [*tensor] if tensor.ndim else [tensor]:
                    with contextlib.suppress(TypeError, ValueError):
                        function(**required | {name: given})
                        taken.add((function, name))
    # An Image only holds its array, which each operation then refuses. The rest have gradients.
    assert taken == {(vw.Image, "array"), *[(f, "a") for f in (vw.affine, vw.resize, vw.sample)]}


def test_a_call_that_was_made_before_still_refuses():
    torch = pytest.importorskip("torch")
    a, matrix = (torch.tensor(each, requires_grad=True) for each in (A, SHIFT))
    for call in lambda: vw.gaussian(a, 1), lambda: vw.resample(IMAGE, transform=matrix):
        with torch.no_grad():
            for _ in range(3):
                call()
        with pytest.raises(ValueError, match="needs gradients"):
            call()


def test_the_affine_of_a_meta_tensor():
    torch, monai = pytest.importorskip("torch"), pytest.importorskip("monai")
    image = monai.data.MetaTensor(A[None])
    image.affine = torch.eye(4, dtype=torch.float64, requires_grad=True)
    for call in lambda: vw.resample(image), lambda: vw.resample(IMAGE, like=image):
        with pytest.raises(ValueError, match="would reach the affine of"):
            call()


@pytest.mark.parametrize("call", [call for _, call in NUMBERS])
def test_under_no_grad_no_number_needs_gradients(torch, call):
    with torch.no_grad():
        assert_array_equal(
            call(functools.partial(torch.tensor, requires_grad=True)), call(np.array)
        )


@pytest.mark.parametrize("call", [call for _, call in ARRAYS])
def test_under_no_grad_no_array_needs_gradients(call):
    torch = pytest.importorskip("torch")
    with torch.no_grad():
        found = call(lambda values: torch.tensor(np.array(values), requires_grad=True))
    assert_array_equal(found, call(np.array))


def test_out_a_field_that_is_used_later_and_forward_mode():
    torch = pytest.importorskip("torch")
    with pytest.raises(ValueError, match="out cannot be used in a call that needs gradients"):
        vw.sample(torch.tensor(A), [1.0, 2.0], out=torch.zeros((), requires_grad=True))
    with torch.no_grad():
        field = vw.Image(torch.tensor(FIELD, requires_grad=True), layout="yxc")
        warp = vw.Transform.from_field(field)
    with pytest.raises(ValueError, match="would reach the field"):
        vw.resample(IMAGE, transform=warp)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(ValueError, match="reach offset"):
        vw.affine(A, 1, torch.autograd.forward_ad.make_dual(torch.ones(2), torch.ones(2)))


@pytest.mark.parametrize(("name", "call"), NUMBERS + ARRAYS)
def test_what_jax_traces_is_refused_by_name(name, call):
    jax = pytest.importorskip("jax")
    with pytest.raises(TypeError, match=f"{name} is traced"):
        jax.grad(lambda x: call(lambda values: x * jax.numpy.array(values)))(1.0)
