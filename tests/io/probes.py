"""Reading transform files through the C API, and making them."""

import os
import subprocess

import numpy as np
import SimpleITK as sitk

REFUSED = 3


class Probe:
    """Runs probe_transform.c."""

    def __init__(self, program):
        self.program = program

    def run(self, *arguments, status=0, data=b"", env=None, warns=""):
        process = subprocess.run(
            [str(word) for word in (self.program, *arguments)],
            input=data,
            capture_output=True,
            check=False,
            timeout=60,
            env={**os.environ, **(env or {})},
        )
        printed = process.stderr.decode(errors="replace")
        assert process.returncode == status, printed
        assert warns in printed if status or warns else not printed, printed
        return process

    def points(self, path, points):
        mapped = self.run("points", path, points.shape[1], data=points.tobytes()).stdout
        return np.frombuffer(mapped).reshape(points.shape)

    def frames(self, path):
        ndim, *values = self.run("frames", path).stdout.split()
        return np.array(values, float).reshape(-1, int(ndim), int(ndim) + 1)

    def outcomes(self, paths):
        """For each file in turn, "read" or the message that refuses it."""
        lines = self.run("read", *paths).stdout.decode(errors="replace").split("\n")[:-1]
        found = dict(line.split(": ", 1) for line in lines)
        return [found[str(path)] for path in paths]

    def refusal(self, path, *, as_frames=False, env=None):
        arguments = ("frames", path) if as_frames else ("points", path, 3)
        message = self.run(*arguments, status=REFUSED, env=env).stderr.decode()
        assert message.startswith(f"{path}: ") and message.count("\n") == 1, message
        return message

    def assert_maps(self, path, expected, points):
        """`expected` is a SimpleITK transform, which must move the points."""
        mapped = map_with_itk(expected, points)
        assert np.abs(mapped - points).max() > 1e-2
        np.testing.assert_allclose(self.points(path, points), mapped, rtol=0, atol=1e-9)


def map_with_itk(transform, points):
    return np.array([transform.TransformPoint(point) for point in points.tolist()])


def scattered(ndim, reach=14, centre=0):
    """Points inside and outside the grids below."""
    return np.random.default_rng(1).uniform(-reach, reach, (300, ndim)) + centre


def oblique(ndim):
    turn = sitk.Euler2DTransform((0, 0), 0.3)
    return (turn if ndim == 2 else sitk.Euler3DTransform((0, 0, 0), 0.1, 0.2, 0.3)).GetMatrix()


def some_affine(ndim, seed=2):
    rng = np.random.default_rng(seed)
    matrix = np.eye(ndim) + rng.uniform(-0.2, 0.2, (ndim, ndim))
    translation, centre = rng.uniform(-3, 3, (2, ndim)).tolist()
    return sitk.AffineTransform(matrix.ravel().tolist(), translation, centre)


def some_spline(ndim, order=3):
    spline = sitk.BSplineTransform(ndim, order)
    spline.SetTransformDomainOrigin((-9, -12, -10)[:ndim])
    spline.SetTransformDomainDirection(oblique(ndim))
    spline.SetTransformDomainPhysicalDimensions((22, 20, 24)[:ndim])
    spline.SetTransformDomainMeshSize((4, 2, 3)[:ndim])
    count = spline.GetNumberOfParameters()
    spline.SetParameters(np.random.default_rng(3).uniform(-2, 2, count).tolist())
    return spline


def some_field(ndim, dtype=np.float64):
    values = np.random.default_rng(4).uniform(-4, 4, (*(4, 5, 6)[-ndim:], ndim))
    field = sitk.GetImageFromArray(values.astype(dtype), isVector=True)
    field.SetOrigin((-8, -11, -9)[:ndim])
    field.SetSpacing((3.5, 4, 5)[:ndim])
    field.SetDirection(oblique(ndim))
    return field


def field_transform(field):
    return sitk.DisplacementFieldTransform(sitk.Cast(field, sitk.sitkVectorFloat64))


def entry_of(transform, name=None, precision="double"):
    """The type, parameters and fixed parameters, as the writers below take them."""
    ndim = transform.GetDimension()
    type_name = f"{name or transform.GetName()}_{precision}_{ndim}_{ndim}"
    return type_name, transform.GetParameters(), transform.GetFixedParameters()


def write_text(path, entries):
    lines = ["#Insight Transform File V1.0"]
    for type_name, parameters, fixed in entries:
        lines.append(f"Transform: {type_name}")
        if parameters is None:
            continue
        lines.append("Parameters: " + " ".join(repr(float(value)) for value in parameters))
        lines.append("FixedParameters: " + " ".join(repr(float(value)) for value in fixed))
    path.write_text("\n".join(lines) + "\n")
    return path


def written(path, transform):
    sitk.WriteTransform(transform, str(path))
    return path
