"""vw.affine, vw.resize and vw.sample have gradients, and the values that they have without."""

import numpy as np
import pytest
import voxwarp as vw
from tensors import BOUNDS, assert_within, deterministic, on_each_device, seeded, torch
from voxwarp._core._names import INTERPS
from voxwarp.torch import _arrays

TURN = np.array([[0.9, 0.21], [-0.17, 1.1]])
EYE = torch.eye(3)

# A call, and the shapes of its tensors.
CALLS = {
    "constant matrix": (lambda a: vw.affine(a, TURN, (0.3, -0.4), (3, 6)), [(4, 5)]),
    "square": (lambda a, m, t: vw.affine(a, m, t, boundary="mirror"), [(4, 5), (2, 2), (2,)]),
    "diagonal": (lambda a, m: vw.affine(a, m, 0.3, interp="cubic", fill=2), [(4, 5), (2,)]),
    "numbers": (lambda a, m, t: vw.affine(a, m, t, interp="keys", kernel_a=-0.5), [(5,), (), ()]),
    "lists": (lambda a, t: vw.affine(a, [[1.1, t], [0.13, 0.9]], (t, 0.2)), [(4, 5), ()]),
    "rows": (lambda a, m: vw.affine(a, m, shape=2, channel_axis=1), [(3, 2, 4, 3), (3, 4)]),
    "homogeneous": (
        lambda a, m: vw.affine(a, torch.cat([m, EYE[2:].to(m)]), channel_axis=(-1, 0)),
        [(2, 3, 4, 2), (2, 3)],
    ),
    "shrunk": (lambda a: vw.resize(a, (3, 7), channel_axis=0), [(2, 11, 4)]),
    "not antialiased": (lambda a: vw.resize(a, 3, "centers", False), [(11,)]),
    "padded": (lambda a: vw.resize(a, 7, "origin", interp="cubic", fill=3), [(3, 2)]),
    "list of points": (lambda a, p: vw.sample(a, 3 * p, interp="lanczos"), [(3, 4, 3), (5, 3)]),
    "one point": (lambda a, p: vw.sample(a, p, channel_axis=-1), [(3, 4, 2), (2,)]),
    "grid of points": (
        lambda a, p: vw.sample(a, 2 * p, boundary="wrap", channel_axis=(0, 2)),
        [(2, 3, 3, 4), (2, 3, 2)],
    ),
    "constant points": (lambda a: vw.sample(a, [[0.1, 2.7], [9, 9]], fill=5), [(3, 4)]),
}


def agree(call, tensors, bound, note=""):
    expected = call(*tensors)
    found = call(*[each.clone().requires_grad_() for each in tensors])
    assert found.requires_grad and found.is_contiguous()
    assert (found.dtype, found.device) == (expected.dtype, expected.device)
    assert_within(found, expected, bound, note)


@on_each_device
@pytest.mark.parametrize("name", CALLS)
def test_values_and_derivatives(device, name):
    seeded(0)
    call, shapes = CALLS[name]
    tensors = [torch.rand(shape, dtype=torch.float64).to(device) for shape in shapes]
    for dtype in torch.float32, torch.float64:
        agree(call, [each.to(dtype) for each in tensors], BOUNDS[dtype])
    tensors = [each.requires_grad_() for each in tensors]
    with deterministic():
        assert torch.autograd.gradcheck(call, tensors, check_forward_ad=True, fast_mode=True)
        assert torch.autograd.gradgradcheck(call, tensors, fast_mode=True)
    expected = torch.autograd.grad(call(*tensors).sum(), tensors[-1])[0]
    others = [each.detach() for each in tensors[:-1]]
    found = torch.func.grad(lambda last: call(*others, last).sum())(tensors[-1].detach())
    assert_within(found, expected, 1e-11)


@on_each_device
@pytest.mark.parametrize("interp", [name for name in INTERPS if "label" not in name])
def test_resizing_with_every_interpolator(device, interp):
    rng = seeded(INTERPS[interp])
    for boundary in "fill", "clamp", "mirror", "reflect", "wrap", "constant":
        ndim = rng.randint(1, 3)
        old, new = ([rng.randint(2, 14) for _ in range(ndim)] for _ in range(2))
        how = {"interp": interp, "boundary": boundary, "fill": 1, "antialias": rng.random() < 0.5}
        how["align"] = rng.choice(["faces", "centers", "origin"])
        a = torch.randn(old, dtype=torch.float64).to(device)
        agree(lambda a, new=new, how=how: vw.resize(a, new, **how), [a], 1e-11, (old, new, how))


@on_each_device
def test_positions_in_float64_keep_their_digits(device):
    seeded(1)
    a, step = torch.randn(4000).to(device), 0.9876543210123
    agree(lambda a: vw.affine(a, step, 0.1), [a], 1e-5)
    agree(lambda a, t: vw.affine(a, step, t), [a, torch.tensor(0.1)], 1e-5)
    agree(lambda a: vw.sample(a, step * np.arange(4000.0)[:, None]), [a], 1e-5)


def test_an_integer_image_gives_floats_with_gradients():
    a = torch.arange(20, dtype=torch.int16).reshape(4, 5)
    points = torch.tensor([[1.5, 2.25]], requires_grad=True)
    vw.sample(a, points, dtype="float32").backward()
    assert points.grad.tolist() == [[5, 1]]


def test_more_points_than_an_axis_holds_and_none(monkeypatch):
    monkeypatch.setattr(_arrays, "_LONGEST_AXIS", 4)
    for a, points in ((5, 5), (11, 2)), ((5,), (11, 1)), ((5, 5), (0, 2)):
        agree(vw.sample, [torch.randn(a), 4 * torch.rand(points)], 1e-5)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("out", torch.empty(4, 4)),
        ("nodata", 0),
        ("mask", torch.ones(4, 4)),
        ("fill", "min"),
        ("fill", torch.ones((), requires_grad=True)),
        ("interp", "label"),
        ("labels", True),
        ("alpha", True),
        ("clip", True),
        ("extrapolate", True),
        ("min_weight", 0.3),
        ("dtype", "int16"),
        ("device", "opencl"),
        ("precision", "texture"),
        ("threads", 1),
        ("max_memory", "1G"),
        ("kernel_radius", 2),
    ],
)
@pytest.mark.parametrize("function", [vw.affine, vw.resize, vw.sample])
def test_an_option_without_derivatives_is_refused_by_name(function, name, value):
    a = torch.ones(4, 4, requires_grad=True)
    with pytest.raises(ValueError, match=name):
        function(a, torch.ones(4, 4, 2) if function is vw.sample else 4, **{name: value})


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("antialias", lambda a: vw.affine(a, 2, antialias=True)),
        ("area", lambda a: vw.affine(a, 2, interp="area")),
        ("gradient cannot", lambda a: vw.sample(a, [1, 1], gradient=True)),
        ("axes", lambda a: vw.sample(a, [1, 1], [range(4)] * 2)),
        ("transform", lambda a: vw.sample(a, [1, 1], transform=np.eye(3))),
        ("would reach a", lambda a: vw.sample(vw.Image(a), [1, 1])),
        ("points must have the shape", lambda a: vw.sample(a, a)),
        ("matrix has the shape", lambda a: vw.affine(a, a)),
        ("the last row of matrix", lambda a: vw.affine(a, a[:3, :3])),
        ("holds an offset already", lambda a: vw.affine(a, a[:2, :3], 1)),
        ("offset has 4 values", lambda a: vw.affine(a, 1, a[0])),
        ("align", lambda a: vw.resize(a, 3, "corners")),
        ("unexpected keyword", lambda a: vw.resize(a, 3, order=1)),
    ],
)
def test_other_refusals(words, call):
    with pytest.raises((ValueError, TypeError), match=words):
        call(torch.ones(4, 4, requires_grad=True))
