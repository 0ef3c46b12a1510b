"""Stores that zarr alone writes, and what other programs find in ours."""

import json
import random
import time

import numpy as np
import zarr

VOLUME = np.random.default_rng(0).integers(0, 4000, (13, 22, 35), "uint16")
_KINDS = {"t": "time", "c": "channel"}


def axes(names, unit="micrometer", **units):
    units = {"t": "second", "c": None} | units
    listed = [
        {"name": name, "type": _KINDS.get(name, "space"), "unit": units.get(name, unit)}
        for name in names
    ]
    return [{key: value for key, value in axis.items() if value} for axis in listed]


def placed(scale, translation=None):
    steps = [{"type": "scale", "scale": list(scale)}]
    return steps + [{"type": "translation", "translation": translation}] * bool(translation)


def write_ome(path, arrays, axes, transforms, version="0.5", **more):
    """`more` goes into the multiscale."""
    datasets = [
        {"path": f"s{level}", "coordinateTransformations": each}
        for level, each in enumerate(transforms)
    ]
    multiscale = {"axes": axes, "datasets": datasets, **more}
    group = write_group(path, version, multiscales=[multiscale])
    for level, array in enumerate(arrays):
        group.create_array(f"s{level}", data=array, chunks=(8,) * array.ndim)
    return path


def write_group(path, version, **ome):
    if version == "0.5":
        return zarr.create_group(path, attributes={"ome": {"version": version, **ome}})
    for multiscale in ome.get("multiscales", []):
        multiscale["version"] = version
    return zarr.create_group(path, zarr_format=2, attributes=ome)


def contents(folder):
    """Every file's bytes, hidden ones too."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def levels(path):
    """Each level's values, scale and translation, once ome-zarr-models has accepted the store."""
    from ome_zarr_models import v04, v05

    group = zarr.open_group(path, mode="r")
    image = (v05 if group.metadata.zarr_format == 3 else v04).Image.from_zarr(group)
    (multiscale,) = getattr(image.attributes, "ome", image.attributes).multiscales
    found = []
    for dataset in multiscale.datasets:
        scale, translation = dataset.coordinateTransformations
        found.append((group[dataset.path][...], scale.scale, translation.translation))
    return found


def validated(path):
    """A group's OME metadata, once both validators have accepted it, with any labels."""
    import ngff_zarr
    from ome_zarr_models import v04, v05

    group = zarr.open_group(path, mode="r")
    version, models = ("0.5", v05) if group.metadata.zarr_format == 3 else ("0.4", v04)
    attributes = group.attrs.asdict()
    ome = attributes.get("ome", attributes)
    ngff_zarr.from_ngff_zarr(str(path), validate=True)
    (models.ImageLabel if "image-label" in ome else models.Image).from_zarr(group)
    if "image-label" in ome:
        ngff_zarr.validate(attributes, version, "label")
    return ome


def add_to_ome(path, **more):
    attributes = zarr.open_group(path).attrs
    attributes.update({"ome": attributes["ome"] | more} if "ome" in attributes else more)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def _places_in(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from _places_in(tree[key])


def count_refusals(file, read, tries):
    """Each try puts a wrong value into the attributes of a zarr.json. Only two errors may come."""
    wrong = [None, "", "x", -1, 0, 1e308, 10**400, float("nan"), [], [[]], [1, "a"], {}, True]
    whole, chance, refusals = file.read_text(), random.Random(0), 0
    for _ in range(tries):
        header = json.loads(whole)
        owner, key = chance.choice(list(_places_in(header["attributes"])))
        owner[key] = chance.choice(wrong)
        file.write_text(json.dumps(header))
        try:
            read()
        except (OSError, ValueError):
            refusals += 1
    file.write_text(whole)
    return refusals
