"""Attributes in which programs state the place of a plain Zarr array, and a map's CRS."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core import _units
from .._external import UnreadableError
from ._axes import spatial_axes

Attributes = Mapping[str, Any]

# They describe an array's own grid, so no array on another may keep them.
PLACE_ATTRIBUTES = (
    *("transform", "pixelResolution", "downsamplingFactors", "dimension_units", "voxel_size"),
    *("resolution", "offset", "spatial:transform", "coordinates", "grid_mapping"),
)


class Place(NamedTuple):
    """Along x, y and z."""

    steps: NDArray[np.float64]  # a column for each axis
    origin: NDArray[np.float64]
    units: list[str]
    is_map: bool = False


def _is_list_of_numbers(given: Any) -> bool:
    return isinstance(given, list) and all(type(each) in (int, float) for each in given)


def stated_names(attributes: Attributes, ndim: int) -> list[str]:
    """Of the axes, by COSEM's attribute or funlib's. Empty if there are none."""
    cosem = attributes.get("transform")
    names = attributes.get("axis_names")
    if isinstance(cosem, Mapping):
        names = list(cosem.get("axes", []))[:: -1 if cosem.get("ordering") == "F" else 1]
    return list(map(str, names)) if isinstance(names, list) and len(names) == ndim else []


def _along_xyz(name: str, given: Any, layout: str) -> list[Any]:
    """From a list in the array's order, which may leave out the channels, and time too."""
    for left_out in "", "c-", "tc-":
        listed = "".join([axis for axis in layout if axis not in left_out])
        if isinstance(given, list) and len(given) == len(listed):
            return [given[a] for a in spatial_axes(listed)]
    raise UnreadableError(
        f"its {name} is {given}, which does not fit the axes {layout}; name those with "
        "`layout`, or correct it"
    )


def _on_map(rows: Any, is_at_corner: bool, ndim: int) -> Place:
    """`rows` take a column, a row and 1 to x and y."""
    matrix = np.array(rows, float).reshape(2, 3)
    steps, origin = np.eye(ndim), np.zeros(ndim)
    steps[:2, :2] = matrix[:, :2]
    origin[:2] = matrix @ (0.5 * is_at_corner, 0.5 * is_at_corner, 1)
    return Place(steps, origin, [""] * ndim, True)


def stated_place(attributes: Attributes, grid_mapping: Attributes, layout: str) -> Place | None:
    """`grid_mapping` are the attributes of the variable that holds the CRS."""
    ndim = len(spatial_axes(layout))
    cosem, n5 = attributes.get("transform"), attributes.get("pixelResolution")
    size_name = "voxel_size" if "voxel_size" in attributes else "resolution"
    units = [""] * ndim
    origin: Any = [0] * ndim

    if "spatial:transform" in attributes:  # GeoZarr's
        if (kind := attributes.get("spatial:transform_type", "affine")) != "affine":
            raise UnreadableError(f"voxwarp does not read a spatial:transform of the type {kind}")
        is_at_corner = attributes.get("spatial:registration") != "node"
        return _on_map(attributes["spatial:transform"], is_at_corner, ndim)
    if "GeoTransform" in grid_mapping:  # GDAL's, which starts each row with the corner
        given = grid_mapping["GeoTransform"]
        rows = np.array(given.split() if isinstance(given, str) else given, float).reshape(2, 3)
        return _on_map(np.roll(rows, -1, 1), True, ndim)
    if _is_list_of_numbers(cosem) and len(cosem or []) in (6, 9):  # rasterio's
        return _on_map(attributes["transform"][:6], True, ndim)

    if isinstance(cosem, Mapping):
        order = -1 if cosem.get("ordering") == "F" else 1
        spacing, origin, units = (
            _along_xyz(name, cosem[name][::order], layout)
            for name in ("scale", "translate", "units")
        )
    elif n5 is not None:  # which lists x first, and describes the finest level
        said = n5 if isinstance(n5, Mapping) else {"dimensions": n5}
        finest = np.array(said["dimensions"][:ndim], float)
        factors = np.array(attributes.get("downsamplingFactors", [1] * ndim)[:ndim], float)
        spacing, origin = list(finest * factors), finest * (factors - 1) / 2
        units = [said.get("unit", "")] * ndim
    elif _is_list_of_numbers(attributes.get(size_name)):  # funlib's, whose offset is a corner
        spacing = _along_xyz(size_name, attributes[size_name], layout)
        offset = _along_xyz("offset", attributes.get("offset", [0] * ndim), layout)
        origin = np.add(offset, np.divide(spacing, 2))
        given = attributes.get("units")
        units = _along_xyz("units", given, layout) if isinstance(given, list) else units
    elif "dimension_units" in attributes:  # Neuroglancer's, such as "4 nm"
        texts = _along_xyz("dimension_units", attributes["dimension_units"], layout)
        parts = [re.findall(r"^\s*([\d.]+(?:e[-+]?\d+)?|)\s*(.*)", text or "")[0] for text in texts]
        spacing, units = [float(number or 1) for number, _ in parts], [unit for _, unit in parts]
    else:
        return None
    return Place(np.diag(np.array(spacing, float)), np.array(origin, float), list(map(str, units)))


def crs_of(attributes: Attributes, grid_mapping: Attributes) -> str:
    """As WKT or a code such as "EPSG:4326". Empty if there is none."""
    gdal = attributes.get("_CRS")
    stated = (
        gdal.get("wkt") if isinstance(gdal, Mapping) else None,
        *[grid_mapping.get(name) for name in ("crs_wkt", "spatial_ref")],
        *[attributes.get(name) for name in ("proj:wkt2", "proj:code", "crs")],
    )
    return next((each.strip() for each in stated if isinstance(each, str)), "")


def map_unit_of(crs: str) -> str:
    """The last unit in a projection's WKT is that of its coordinates."""
    units = re.findall(r'UNIT\["([^"]*)"', crs) if crs.startswith("PROJ") else []
    return units[-1] if units and _units.in_mm(units[-1]) else ""


def keys_of_map(crs: str) -> dict[str, str]:
    """GeoTIFF's. The first marks any map, and a CRS needs a WKT that ends in a code of the EPSG."""
    keys = {"GTRasterTypeGeoKey": "1"}
    code = re.search(r'(?:ID|AUTHORITY)\["EPSG", ?"?(\d{4,5})"?\]\]$', crs)
    kinds = {"PROJ": ("1", "ProjectedCSTypeGeoKey"), "GEOG": ("2", "GeographicTypeGeoKey")}
    if not code or crs[:4] not in kinds:
        return keys | ({"crs": crs} if crs else {})
    model, name = kinds[crs[:4]]
    return keys | {"GTModelTypeGeoKey": model, name: code[1]}
