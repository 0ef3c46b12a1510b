"""What is particular to transforms in HDF5. The probe fails a test if anything is printed."""

import h5py
import numpy as np
import pytest
import SimpleITK as sitk
from probes import entry_of, field_transform, scattered, some_affine, some_field, written

pytestmark = pytest.mark.usefixtures("hdf5")

COMPOSITE = ("CompositeTransform_float_3_3", None, None)


def write_hdf5(path, entries, prefix="Transform", string=None, **storage):
    with h5py.File(path, "w") as file:
        for index, (type_name, parameters, fixed) in enumerate(entries):
            group = file.create_group(f"TransformGroup/{index}")
            group["TransformType"] = np.array([type_name], string or h5py.string_dtype("ascii"))
            if parameters is not None:
                group.create_dataset(f"{prefix}Parameters", data=parameters, **storage)
                group[f"{prefix}FixedParameters"] = fixed
    return path


@pytest.mark.parametrize(
    "how",
    [
        {"dtype": "f4", "chunks": (5,), "compression": "gzip"},
        {"dtype": ">f8", "prefix": "Tranform", "string": "S64"},
    ],
)
def test_storage(probe, tmp_path, how):
    affine = sitk.AffineTransform((1, 0.25, 0, 0, 1, 0, 0.5, 0, 2), (1, 2, 3), (0.1, 0.2, 0.3))
    members = [affine, field_transform(some_field(3, np.float32))]
    entries = [COMPOSITE, *(entry_of(member, precision="float") for member in members)]
    path = write_hdf5(tmp_path / "a.h5", entries, **how)
    probe.assert_maps(path, sitk.CompositeTransform(members), scattered(3))


def test_a_field_of_zeros_deflates_a_thousandfold(probe, tmp_path):
    field = field_transform(sitk.Image((64, 64, 64), sitk.sitkVectorFloat32))
    path = write_hdf5(tmp_path / "a.h5", [entry_of(field)], chunks=(64**3,), compression=9)
    assert probe.outcomes([path]) == ["read"]


def test_a_long_list_keeps_its_order(probe, tmp_path):
    shifts = [sitk.AffineTransform((1, 0, 0, 1), (i, 0)) for i in range(25)]
    path = write_hdf5(tmp_path / "a.h5", map(entry_of, shifts))
    np.testing.assert_array_equal(probe.frames(path)[:, 0, 2], range(25))
    assert "list of 25" in probe.refusal(path)


@pytest.mark.parametrize(
    ("name", "dataset", "words"),
    [
        ("", None, "no /TransformGroup"),
        ("/0", None, "holds no transform"),
        ("/0/TransformType", None, "a TransformType cannot be read"),
        ("/0/TransformType", {"data": [1.5]}, "a TransformType cannot be read"),
        ("/0/TransformType", {"data": ["a", "b"]}, "a TransformType cannot be read"),
        ("/0/TransformFixedParameters", None, "lacks its FixedParameters"),
        ("/0/TransformParameters", {"data": ["a"]}, "TransformParameters cannot be read"),
        ("/0/TransformParameters", {"data": np.ones(11)}, "needs 12 Parameters, but has 11"),
        ("/0/TransformParameters", {"data": np.full(12, np.nan)}, "not finite"),
        ("/0/TransformParameters", {"shape": 1 << 40, "dtype": "f4", "chunks": (9,)}, "too short"),
    ],
)
def test_wrong_contents(probe, tmp_path, name, dataset, words):
    path = write_hdf5(tmp_path / "a.h5", [entry_of(some_affine(3))])
    with h5py.File(path, "a") as file:
        del file[f"TransformGroup{name}"]
        if dataset:
            file.create_dataset(f"TransformGroup{name}", **dataset)
    assert words in probe.refusal(path)


def test_damage_on_several_threads(probe, tmp_path):
    whole = write_hdf5(tmp_path / "a.h5", [entry_of(some_affine(3))], compression="gzip")
    data = whole.read_bytes()
    with h5py.File(whole) as file:
        chunk = file["TransformGroup/0/TransformParameters"].id.get_chunk_info(0)
    damaged = [data[:size] for size in range(8, len(data), 101)]
    for at in range(chunk.byte_offset, chunk.byte_offset + chunk.size, 7):
        damaged.append(data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :])
    paths = []
    for index, contents in enumerate(damaged):
        paths += [tmp_path / f"{index}.h5", whole]
        paths[-2].write_bytes(contents)
    outcomes = probe.outcomes(paths)
    assert all("truncated or damaged" in outcome for outcome in outcomes[::2])
    assert set(outcomes[1::2]) == {"read"}


def test_damage_to_the_heap_of_strings(probe, tmp_path):
    """The library itself crashes on some of these, and never returns from others."""
    whole = written(tmp_path / "a.h5", some_affine(3))
    data = whole.read_bytes()
    with h5py.File(whole) as file:
        reference = file["TransformGroup/0/TransformType"].id.get_offset()
    heap = range(data.index(b"GCOL"), data.index(b"_double_3_3") + 32)
    paths = []
    for at in (*range(reference, reference + 16), *heap):
        paths.append(tmp_path / f"{at}.h5")
        paths[-1].write_bytes(data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :])
    outcomes = probe.outcomes(paths)
    assert all("truncated or damaged" in outcome for outcome in outcomes[:20])


def test_a_type_in_chunks(probe, tmp_path):
    path = write_hdf5(tmp_path / "a.h5", [entry_of(some_affine(3))])
    with h5py.File(path, "a") as file:
        group = file["TransformGroup/0"]
        group.create_dataset("chunked", data=group.pop("TransformType")[:], chunks=(1,))
        group.move("chunked", "TransformType")
    probe.assert_maps(path, some_affine(3), scattered(3))


def test_a_missing_library_names_its_package(probe, tmp_path):
    path = written(tmp_path / "a.h5", some_affine(3))
    message = probe.refusal(path, env={"VOXWARP_HDF5_LIBRARY": str(tmp_path / "none.so")})
    assert "libhdf5-dev" in message
