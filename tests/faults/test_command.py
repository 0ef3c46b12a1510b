"""The command, with each of its allocations refused in turn. See shortage.h."""

import itertools
import os
import struct
import subprocess
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import rasterio
import SimpleITK as sitk

MEMORY_AND_THREADS = 1 | 2
STEP = int(os.environ.get("SHORTAGE_STEP", "1"))  # between the requests that are refused
FRAMES = "--raw-size 4,3 --raw-type uint8"
SERIES = """NRRD0005
type: uint8
dimension: 2
sizes: 2 2
encoding: hex
labels: "x" "y"
Segment0_Name:=rib
data file: s%d.txt 1 2 1
"""
ELASTIX = f"""Transform = "BSplineTransform"
TransformParameters = {[0.1] * 3 * 2**3}
BSplineTransformSplineOrder = 1
GridSize = [2, 2, 2]
InitialTransformParameterFileName = "/gone/first.txt"
FixedImageDimension = 3
Size = [4, 3, 2]
"""
JOBS = [
    "resample in.nii.gz out.nhdr --like in.mhd --rotate 0,0,10 --interp cubic --mask in.mhd",
    "resample in.mhd out.nii.gz -t warp.nii.gz --inverse affine.mat -t affine.tfm",
    "resample in.mhd out.mha --compress -t chain.h5",
    "resample in.nii.gz out.mgz -t a.lta -t fsl:a.txt,reference=in.nii.gz",
    "resample tagged.mgh out.mgh -t fnirt.nii",
    "resample in.mhd out.npy --frame-transforms frames.npy",
    f"resample - - {FRAMES} --scale 2",
    f"convert - out.nrrd {FRAMES}",
    "convert in.img /dev/stdout --format mha --compress",
    "convert in.tif /dev/stdout --format tif --compress",
    "resample labels.nrrd out.nrrd --scale 2 --interp nearest",
    "gradient labels.nrrd out.nrrd --output both",
    "smooth labels.nrrd out.nrrd --mean 3 --nodata 0",
    "shrink labels.nrrd out.nrrd --factor 2 --reduce mode",
    "resample in.mhd out.nrrd --crop-to in.nii.gz --margin 1 --pad 1",
    "convert in.mhd --out-dir . --format nrrd",
    "convert slices out.tif",
    "convert map.tif out.tif",
    "convert named.nrrd out.ome.tif",
    "convert series.nhdr out.nhdr",
    "convert series.nhdr out.mha",
    "convert in.hdr in.nhdr",
    "resample dwi.nii out.nii --rotate 0,0,10 --tensors fsl",
    "resample dwi.nrrd out.nii --rotate 0,0,10",
    "ants -e 2 -i tensors.nii -r in.mhd -o out.nrrd",
    "convert noted.hdr out.nii",
    "sample in.mhd points.csv out.csv --gradient",
    "sample in.mhd points.npy out.npy --axes x.txt,y.txt,z.txt",
    "compose out.nrrd --like in.mhd --inverse warp.nii.gz",
    "compose out.tfm -t affine.mat",
    "jacobian out.nrrd --like in.mhd -t affine.tfm",
    "points points.csv out.mrk.json -t affine.tfm",
    "points points.mrk.json out.json --translate 1",
    "preview strip.nrrd out.png --overlay strip.nrrd --labels",
    "info in.nii.gz --json",
    "ants -d 3 -i in.mhd -r in.mhd -o out.nii -t [affine.mat,1] -n BSpline[3]",
    "ants -d 3 -r in.mhd -o [out.nii,1] -t warp.nii.gz",
    "ants -d 3 -o Linear[out.mat] -t affine.tfm",
    "transformix -in in.mhd -tp last.toml -out . -loglevel off",
    "transformix -def listed.txt -tp last.toml -out . -loglevel off",
    "transformix -def mesh.vtk -tp last.toml -out . -loglevel off",
    "completion bash",
    "manual",
]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(1)
    for name in "in.nii.gz", "in.mhd", "in.hdr", "in.tif":
        sitk.WriteImage(sitk.GetImageFromArray(random.random((2, 3, 4), "f4")), name)
    Path("series.nhdr").write_text(SERIES, "utf-16")
    for name in "S1.TXT", "S2.TXT":
        Path(name).write_text("01 02")
    noted = nib.Nifti1Pair(np.ones((2, 2, 2), "u1"), np.eye(4))
    noted.header.set_intent("t test", [3], "name")
    noted.header.extensions.append(nib.nifti1.Nifti1Extension(6, b"a comment"))
    noted.to_filename("noted.img.gz")
    Path("noted.hdr.gz").rename("noted.hdr")
    nib.Nifti1Image(np.ones((2, 2, 2, 6), "f4"), np.eye(4)).to_filename("dwi.nii")
    nib.Nifti1Image(np.ones((2, 2, 2, 1, 6), "f4"), np.eye(4)).to_filename("tensors.nii")
    np.savetxt("dwi.bvec", np.eye(3, 6))
    np.savetxt("dwi.bval", np.ones(6))
    dwi = sitk.Image([2, 2, 2], sitk.sitkVectorUInt8, 2)
    for name, value in ("b-value", "1000"), ("gradient_0000", "1 0 0"), ("NEX_0000", "2"):
        dwi[f"DWMRI_{name}"] = value
    sitk.WriteImage(dwi, "dwi.nrrd")
    labels = sitk.Image([4, 3, 2], sitk.sitkUInt8) + 1
    for name, value in ("Name", "aorta"), ("LabelValue", "1"), ("Extent", "0 3 0 2 0 1"):
        labels[f"Segment0_{name}"] = value
    sitk.WriteImage(labels, "labels.nrrd")
    sitk.WriteImage(sitk.Image([128, 2], sitk.sitkUInt8) + 1, "strip.nrrd")
    named = sitk.Image([4, 3], sitk.sitkInt64)
    named["channel0_name"] = "DAPI"
    sitk.WriteImage(named, "named.nrrd")
    place = {"crs": "+proj=sinu +R=6371007", "transform": rasterio.Affine(3, 0, 9, 0, -3, 9)}
    with rasterio.open("map.tif", "w", "GTiff", 4, 3, 1, dtype="uint8", nodata=0, **place) as file:
        file.scales, file.descriptions = [0.5], ["rain"]
        file.write_mask(np.eye(3, 4, dtype=bool))
    Path("map.tif.aux.xml").write_text("<PAMDataset/>")
    os.mkdir("slices")
    for name in "slices/1.png", "slices/2.png":
        sitk.WriteImage(sitk.GetImageFromArray(random.integers(256, size=(3, 4), dtype="u1")), name)
    field = sitk.GetImageFromArray(random.random((2, 3, 4, 3)) / 4)
    sitk.WriteImage(field, "warp.nii.gz")
    affine = sitk.AffineTransform(np.eye(3).ravel(), (0.1, 0.2, 0.3))
    sitk.WriteTransform(affine, "affine.mat")
    sitk.WriteTransform(affine, "affine.tfm")
    chain = sitk.CompositeTransform([affine, sitk.DisplacementFieldTransform(field)])
    sitk.WriteTransform(chain, "chain.h5")
    Path("first.txt").write_text('(Transform "File")\n(TransformFileName "affine.tfm")\n')
    Path("last.toml").write_text(ELASTIX)
    Path("mesh.vtk").write_text("# vtk DataFile\n\nASCII\nDATASET POLYDATA\nPOINTS 1 float 1 2 3")
    Path("listed.txt").write_text("index 1 2 1 0")
    np.savetxt("a.txt", np.eye(4))
    Path("a.lta").write_text("type = 1\nnxforms = 1\n1 4 4\n" + Path("a.txt").read_text())
    fnirt = nib.Nifti1Image(np.zeros((4, 3, 2, 3), "f4"), np.eye(4))
    fnirt.header["intent_code"] = 2006
    fnirt.to_filename("fnirt.nii")
    tagged = nib.MGHImage(np.ones((4, 3, 2), "u1"), np.eye(4))
    tagged.header["te"] = 2
    Path("tagged.mgh").write_bytes(tagged.to_bytes() + struct.pack(">iq2s", 3, 2, b"ls"))
    np.save("frames.npy", np.eye(4)[None])
    np.save("points.npy", random.random((5, 3)))
    Path("points.csv").write_text("name,x,y,z\nnose,1,1.5,0.5\nchin,2,1,1\n", "utf-16")
    Path("points.mrk.json").write_text('{"markups": [{"controlPoints": [{"position": [1,2,3]}]}]}')
    for axis, size in zip("xyz", (4, 3, 2), strict=True):
        np.savetxt(f"{axis}.txt", np.arange(size))


@pytest.fixture
def sweep(build_dir, tmp_path_factory):
    """Every attempt must do just what the command does in plenty, or fail and change nothing."""
    log = tmp_path_factory.mktemp("log") / "log"

    def files():
        return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}

    def attempt(words, shortage):
        before = files()
        process = subprocess.run(
            [build_dir / "tests" / "faults" / "starved_command", *words],
            env=os.environ | {"SHORTAGE": shortage, "SHORTAGE_LOG": log, "VOXWARP_DEVICE": "cpu"},
            input=bytes(range(36)),
            capture_output=True,
            timeout=60,
            check=False,
        )
        made = dict(files().items() - before.items())
        for path in made:
            path.unlink()
        assert process.returncode >= 0, shortage
        struck, held = map(int, log.read_text().split())
        assert held == 0, f"{shortage} leaks"
        return process, made, struck

    def run(words):
        plenty, expected, _ = attempt(words, "0")
        if plenty.returncode != 0:
            return plenty.stderr.decode()
        for request, lasts in ((n, lasts) for n in itertools.count(1, STEP) for lasts in (0, 1)):
            process, made, struck = attempt(words, f"{MEMORY_AND_THREADS} {request} {lasts}")
            said = process.stderr.decode()
            if process.returncode == 0:
                assert (made, process.stdout) == (expected, plenty.stdout), request
                assert process.stderr == plenty.stderr, request
            else:
                assert (process.returncode, made) == (1, {}), f"{request}: {said}"
                assert any(word in said.splitlines()[-1] for word in ("memory", "thread")), request
            if not struck:
                assert request > 1
                return ""

    return run


@pytest.mark.parametrize("words", JOBS)
def test_a_job(sweep, words):
    refusal = sweep(words.split())
    if "built without" in refusal:
        pytest.skip(refusal)
    assert refusal == ""


def test_reading_real_files(sweep, corpus):
    """The smallest file of each kind in each folder."""
    files = sorted(filter(Path.is_file, corpus.rglob("*")), key=lambda path: -path.stat().st_size)
    smallest = {(path.parent, path.suffix): path for path in files if path.stat().st_size < 1e6}
    refusals = [sweep(["convert", path, "out.raw", "-q"]) for path in smallest.values()]
    assert "" in refusals
