"""Between an image's keys and a store's attributes: channels, the colours of labels, and the rest.

`omero` and `image-label` go whole from store to store, in keys that no other format is given. What
other formats can hold of them also goes under the usual keys.
`src/io/metadata/header_fields.c` has the rules.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..._core._metadata import NODATA_KEY, ValueKind
from .._external import Description
from ._ome import OURS, Attributes, ome_part

Range = tuple[float, float]

_OMERO, _IMAGE_LABEL, _OUR_PALETTE = "zarr_omero", "zarr_image_label", "zarr_palette"
_PALETTE = "palette_rgba"
_FOR_STORES = re.compile(r"zarr_(omero|image_label|palette|sides|time|source|levels?|labels)")
_RGBA = [("Red", "FF0000"), ("Green", "00FF00"), ("Blue", "0000FF"), ("Alpha", "FFFFFF")]
_COLOURS = ["00FFFF", "FF00FF", "FFFF00", "FF0000", "00FF00", "0000FF"]  # for unnamed ones
_NAME_PROPERTIES = "name", "label-name", "label", "class"  # the specification fixes none
_MOST_SEGMENTS = 100_000  # whose keys still fit in a NRRD header


def _mapping(value: Any) -> Attributes:
    return value if isinstance(value, Mapping) else {}


def _mappings(value: Any) -> list[Attributes]:
    return [_mapping(each) for each in value] if isinstance(value, list) else []


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _hex_colour(value: Any) -> str | None:
    found = re.fullmatch("#?([0-9A-Fa-f]{6})", value) if isinstance(value, str) else None
    return found[1] if found else None


# ---- From attributes to keys ---------------------------------------------------------------------


def _channel_keys(omero: Any, image: Description) -> dict[str, str]:
    """Those of an RGB image go without saying."""
    channels = _mappings(_mapping(omero).get("channels"))[: image.components]
    found = [(each.get("label"), _hex_colour(each.get("color"))) for each in channels]
    if image.is_color and found == _RGBA[: len(found)]:
        return {}
    return {
        f"channel{number}_{field}": value
        for number, pair in enumerate(found)
        for field, value in zip(("name", "color"), pair, strict=True)
        if value and isinstance(value, str)
    }


def _by_label(entries: Any) -> dict[int, Attributes]:
    pairs = [(each.get("label-value"), each) for each in _mappings(entries)]
    return {int(value): each for value, each in pairs if _is_number(value)}  # type: ignore[arg-type]


def _colours_in(image_label: Attributes) -> dict[int, bytes]:
    """Red, green, blue and alpha."""
    found = {
        value: each.get("rgba") for value, each in _by_label(image_label.get("colors")).items()
    }
    return {
        value: bytes(map(int, rgba))
        for value, rgba in found.items()
        if isinstance(rgba, list) and [_is_number(n) and 0 <= n < 256 for n in rgba] == [True] * 4
    }


def _segment_keys(image_label: Attributes) -> dict[str, str]:
    """As 3D Slicer has them, where 0 is no segment."""
    colours, properties = _colours_in(image_label), _by_label(image_label.get("properties"))
    values = [value for value in colours | properties if value]
    keys: dict[str, str] = {}
    for number, value in enumerate(values[:_MOST_SEGMENTS]):
        fields = {"ID": f"Segment_{value}", "LabelValue": str(value), "Layer": "0"}
        names = [properties.get(value, {}).get(each) for each in _NAME_PROPERTIES]
        if name := next((each for each in names if isinstance(each, str)), ""):
            fields["Name"] = name
        if value in colours:
            fields["Color"] = " ".join([f"{n / 255:.6g}" for n in colours[value][:3]])
        keys |= {f"Segment{number}_{field}": text for field, text in fields.items()}
    return keys


def _palette_key(image_label: Attributes) -> dict[str, str]:
    colours = {value: rgba for value, rgba in _colours_in(image_label).items() if 0 <= value < 256}
    entries = [colours.get(value, b"\0\0\0\xff") for value in range(max(colours, default=-1) + 1)]
    return {_OUR_PALETTE: " ".join(map(bytes.hex, entries))} if entries else {}


def _extent_keys(keys: Mapping[str, str], image: Description) -> dict[str, str]:
    """Each level has its own, so they are not stored."""
    whole = " ".join([f"0 {len(side) - 1}" for side in image.box[:3]])
    return {f"{k[:-2]}Extent": whole for k in keys if re.fullmatch(r"Segment\d+_ID", k)}


def with_keys(image: Description, attributes: Attributes) -> Description:
    """Adds what the attributes of its group say. Whatever is malformed counts as absent."""
    ome, own = ome_part(attributes), _mapping(_mapping(attributes.get(OURS)).get("keys"))
    omero, image_label = _mapping(ome.get("omero")), _mapping(ome.get("image-label"))
    keys = _channel_keys(omero, image) | _segment_keys(image_label) | _palette_key(image_label)
    keys |= {k: v for k, v in own.items() if isinstance(v, str) and not _FOR_STORES.fullmatch(k)}
    keys |= _extent_keys(keys, image)
    keys |= {k: json.dumps(v) for k, v in ((_OMERO, omero), (_IMAGE_LABEL, image_label)) if v}
    try:
        nodata: float | None = float(keys.pop(NODATA_KEY))
    except (KeyError, ValueError):
        nodata = image.nodata
    return image._replace(keys={**image.keys, **keys}, nodata=nodata)


# ---- From keys to attributes ---------------------------------------------------------------------


def _text(value: str) -> str:
    """JSON must be Unicode, so a header's other bytes are taken as Latin-1."""
    return re.sub("[\udc80-\udcff]", lambda found: chr(ord(found[0]) - 0xDC00), value)


def _whole(image: Description, key: str) -> dict[str, Any]:
    """Only a store's reader sets these keys, whatever another file's header may hold."""
    return dict(json.loads(image.keys.get(key, "{}"))) if image.source else {}


def _window(image: Description, given: Attributes, range_of: Callable[[], Range]) -> Attributes:
    """Readers need all four numbers. Those that are absent come from the type and the voxels."""
    known = {name: value for name, value in given.items() if value is not None}
    ends = [known.get("start", known.get("min")), known.get("end", known.get("max"))]
    if not all(map(_is_number, ends)):
        ends = [0, 255] if image.is_color and image.dtype == np.uint8 else list(range_of())
    limits = ends
    if image.dtype.kind != "f":
        limits = [np.iinfo(image.dtype).min, np.iinfo(image.dtype).max]
    usual = dict(zip(("min", "max", "start", "end"), limits + ends, strict=True))
    return usual | {k: v for k, v in known.items() if k not in usual or _is_number(v)}


def _usual_channel(image: Description, number: int) -> dict[str, Any]:
    if image.is_color:
        return {"label": _RGBA[number][0], "color": _RGBA[number][1], "active": number < 3}
    colour = _COLOURS[number % len(_COLOURS)] if image.components > 1 else "FFFFFF"
    return {"color": colour, "active": True}


def omero_for(image: Description, planes: int, range_of: Callable[[int], Range]) -> Attributes:
    """Empty if nothing is known. `planes` counts the input's, and `range_of` takes a channel."""
    omero = _whole(image, _OMERO)
    is_named = any(re.fullmatch(r"channel\d+_(name|color)", key) for key in image.keys)
    if not (omero or is_named or (image.is_color and image.values != ValueKind.LABELS)):
        return {}
    given, channels = _mappings(omero.get("channels")), []
    for number in range(image.components):
        usual = _usual_channel(image, number)
        channel = dict(given[number] if number < len(given) else usual)
        if name := image.keys.get(f"channel{number}_name"):
            channel["label"] = _text(name)
        channel["color"] = _hex_colour(image.keys.get(f"channel{number}_color")) or usual["color"]
        window = _mapping(channel.get("window"))
        channel["window"] = _window(image, window, lambda c=number: range_of(c))  # type: ignore[misc]
        channels.append(channel)
    shown = dict(_mapping(omero.get("rdefs")))
    if _is_number(plane := shown.get("defaultZ")) and 0 <= plane < planes:  # type: ignore[operator]
        shown["defaultZ"] = int((plane + 0.5) * len(image.box.z) / planes)  # type: ignore[operator]
    if image.is_color:
        shown.setdefault("model", "color")
    return omero | {"channels": channels} | ({"rdefs": shown} if shown else {})


def _segment_colour(text: str) -> list[int]:
    try:
        red, green, blue = (round(255 * min(max(float(n), 0), 1)) for n in text.split())
    except ValueError:
        red = green = blue = 128  # as in Slicer
    return [red, green, blue, 255]


def _of_segments(keys: Mapping[str, str]) -> Attributes:
    """Empty if layers use one value for several segments, which OME-Zarr cannot tell apart."""
    numbers = {int(found[1]) for key in keys if (found := re.match(r"Segment(\d{1,9})_", key))}
    colours, names = {}, {}
    for start in [f"Segment{number}_" for number in sorted(numbers)]:
        value = keys.get(start + "LabelValue", "1").strip()  # Slicer's own default
        if not re.fullmatch(r"-?\d{1,20}", value) or int(value) in colours:
            return {}
        colours[int(value)] = {"rgba": _segment_colour(keys.get(start + "Color", ""))}
        names[int(value)] = {"name": _text(name)} if (name := keys.get(start + "Name")) else {}
    return {  # validators want the same values in both
        part: [{"label-value": value, **said} for value, said in by_value.items()]
        for part, by_value in (("colors", colours), ("properties", names))
        if any(by_value.values())
    }


def _of_palette(keys: Mapping[str, str]) -> Attributes:
    entries = keys.get(_PALETTE, "").split()
    if not entries or not all(re.fullmatch("[0-9A-Fa-f]{8}", each) for each in entries):
        return {}
    colours = [list(bytes.fromhex(each)) for each in entries]
    return {"colors": [{"label-value": n, "rgba": rgba} for n, rgba in enumerate(colours)]}


def image_label_for(image: Description) -> dict[str, Any]:
    """Without its `source`, which depends on where the labels go."""
    whole = {k: v for k, v in _whole(image, _IMAGE_LABEL).items() if k != "source" and v}
    return whole or dict(_of_segments(image.keys) or _of_palette(image.keys))


def other_keys(image: Description, ome: Attributes) -> dict[str, str]:
    """Those that `with_keys` would not find in this OME metadata."""
    image_label = ome.get("image-label", {})
    found = _channel_keys(ome.get("omero"), image) | _segment_keys(image_label)
    is_palette = image_label.get("colors", ()) == _of_palette(image.keys).get("colors")
    left_out = {*_extent_keys(image.keys, image), *[_PALETTE] * is_palette}
    keys = {
        _text(key): _text(value)
        for key, value in image.keys.items()
        if found.get(key) != value and key not in left_out and not _FOR_STORES.fullmatch(key)
    }
    return keys | ({} if image.nodata is None else {NODATA_KEY: repr(float(image.nodata))})
