"""Images that lie in several files, and files that hold several images."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tifffile

from .._external import UnreadableError, Warn
from ._members import LONGEST_XML, MOST_PAGES, Files, UsageError, damaged, parse_xml

# A slide scanner's pictures of the whole slide are read only when they are asked for.
_OVERVIEW = re.compile(r"(label|macro)( image)?|overview|thumbnail|map|integrated", re.IGNORECASE)
_PLANNED = {"C": "Channels", "Z": "Slices", "T": "Frames", "R": "Positions"}  # by Micro-Manager
_ENDINGS = (".tif", ".tiff", ".stk", ".lsm")


def choose(names: Sequence[str], series: str | None, likely: Sequence[int], warn: Warn) -> int:
    """The index of the image to read. Unless the user says which, it is among the `likely` ones."""
    found = [i for i, name in enumerate(names) if series in (str(i), name)]
    if series is None:
        found = list(likely or range(len(names)))
        found = [i for i in found if not _OVERVIEW.fullmatch(names[i])] or found[:1]
    if len(found) == 1:
        return found[0]
    some = [f'{i} "{name[:30]}"' for i, name in enumerate(names[:4])] + ["..."] * (len(names) > 4)
    listed = ", ".join(some)
    if series is not None:
        count = f"{len(names)} image{'s' * (len(names) != 1)}"
        raise UsageError(f"the file holds {count}; choose one of {listed}")
    warn(
        "the file holds several images, and the first is read; `tiff_series` "
        f"chooses among {listed}"
    )
    return found[0]


def files_in(folder: str) -> list[str]:
    """The TIFF files of a folder. Shorter names come first, so that 2 is before 10."""
    names = [n for n in os.listdir(folder) if n.lower().endswith(_ENDINGS) and n[0] != "."]
    return [os.path.join(folder, name) for name in sorted(names, key=lambda n: (len(n), n))]


# ---- OME-TIFF ------------------------------------------------------------------------------------


def is_ome(description: str) -> bool:
    return bool(re.match(r"[\ufeff\s]*<", description) and re.search(r"[<:]OME[\s>]", description))


def is_companion(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(2) not in (b"II", b"MM")


def _xml_of(files: Files, path: str) -> ElementTree.Element:
    if is_companion(path):
        with open(files.add(path), "rb") as file:
            return parse_xml(file.read(LONGEST_XML + 1))
    with files.open(path) as tiff:
        return parse_xml(tiff.pages.first.description)


def _resolve(files: Files, image: ElementTree.Element, holder: str, own: dict[str, str]) -> str:
    """Makes each member's checked path its name and its UUID. Gives the file to open first."""
    paths: dict[tuple[str, str | None], str] = {}
    first = ""
    for run in image.iterfind("Pixels/TiffData"):
        if max(int(run.get(name, 0)) for name in ("PlaneCount", "NumPlanes")) > MOST_PAGES:
            raise damaged("its OME description counts too many planes")
        if (link := run.find("UUID")) is None:
            first = holder
            continue
        uuid, name = key = (link.text or "").strip(), link.get("FileName")
        if key not in paths:
            is_renamed = uuid in own and not (name and Path(files.folder, name).exists())
            paths[key] = own[uuid] if is_renamed else files.member(name or uuid, files.folder)
        link.text = link.attrib["FileName"] = paths[key]
    if not first and not paths:
        raise damaged("its OME description names no page")
    listed = {uuid for uuid, _ in paths} | set(own)
    for path in set(paths.values()) - set(own.values()):
        with files.open(path) as tiff:
            stated = re.search(r"""OME\s[^>]*\bUUID=["']([^"']+)""", tiff.pages.first.description)
        if stated and "" not in listed and stated[1] not in listed:
            raise UnreadableError(
                f"{os.path.basename(path)} belongs to another image, as its UUID shows; put the "
                "right file of that name back"
            )
    return first or next(iter(paths.values()))


def open_ome(files: Files, path: str, series: str | None, is_named: bool, warn: Warn) -> Any:
    """Gives tifffile a description of one image, whose members have all been checked."""
    holder = path = files.add(path)
    root = _xml_of(files, path)
    uuid = root.get("UUID", "")
    own = {uuid: path} if uuid else {}  # the files that are known by their UUID
    if (pointer := root.find("BinaryOnly")) is not None:
        holder = files.member(pointer.attrib["MetadataFile"], files.folder)
        root = _xml_of(files, holder)
        own.setdefault(root.get("UUID", holder), holder)
    root.attrib.pop("UUID", None)
    images = [i for i in root.findall("Image") if i.find("Pixels/TiffData") is not None]
    if not images:
        raise damaged("its OME description names no page")
    here = [
        number
        for number, image in enumerate(images)
        for link in image.iter("UUID")
        if (link.text or "").strip() == uuid != "" or link.get("FileName") == os.path.basename(path)
    ]
    names = [image.get("Name", "") for image in images]
    image = images[choose(names, series, sorted(set(here)) if is_named else (), warn)]
    pixels = image.findall("Pixels")[0]
    if math.prod(int(pixels.attrib[f"Size{axis}"]) for axis in "CZT") > MOST_PAGES:
        raise UnreadableError(f"the image has more than {MOST_PAGES} planes; split it")
    first = _resolve(files, image, holder, own)
    annotations = root.findall("StructuredAnnotations")
    modulos = {a.get("ID") for each in annotations for a in each if a.find("*/Modulo") is not None}
    image[:] = [c for c in image if c.tag != "AnnotationRef" or c.get("ID") in modulos]
    root[:] = [image, *annotations]
    xml = ElementTree.tostring(root, "unicode")
    tiff = files.open(first, omexml=xml, is_shaped=False, is_imagej=False, is_mmstack=False)
    if tiff.series[0].kind != "ome":
        raise damaged("its OME description does not fit its pages")
    return tiff


# ---- Micro-Manager -------------------------------------------------------------------------------


def _check_count(sizes: Sequence[int]) -> None:
    if math.prod(sizes) > 16 * MOST_PAGES:
        raise damaged("its index counts too many planes")


def add_micro_manager_members(files: Files, tiff: Any) -> bool:
    """Checks those that tifffile will open. Returns False if it will not go by their index."""
    folder, header = Path(tiff.filehandle.dirname), tiff.micromanager_metadata
    if tiff.is_mmstack and {"MicroManagerVersion", "Frames"} <= set(header["Summary"]):
        planned = [int(header["Summary"].get(key, 1)) for key in _PLANNED.values()]
        _check_count(list(map(max, planned, (header["IndexMap"][:, :4].max(0) + 1).tolist())))
        prefix = header["Summary"].get("Prefix", tiff.filename.split("_MMStack")[0])
        for name in os.listdir(folder):
            if name.startswith(f"{prefix}_MMStack") and name.endswith(".tif"):
                files.member(name, str(folder))
        return True
    if header.get("MajorVersion", 0) < 2:
        if "Summary" in header and not is_ome(tiff.pages.first.description):
            raise UnreadableError(
                "voxwarp does not read NDTiff 1, nor a Micro-Manager stack without its index; save "
                "it again from Micro-Manager"
            )
        return False
    if not (folder / "NDTiff.index").exists():
        raise UnreadableError("its axes lie in NDTiff.index, which is missing; put it back")
    entries = list(tifffile.read_ndtiff_index(files.member("NDTiff.index", str(folder))))
    for name in {entry[1] for entry in entries}:
        files.member(name, str(folder))
    indices: list[set[Any]] = [{entry[0][axis] for entry in entries} for axis in entries[0][0]]
    _check_count([len(i) if isinstance(min(i), str) else max(i) - min(i) + 1 for i in indices])
    return True


def check_micro_manager_is_whole(
    files: Files, tiff: Any, sizes: dict[str, int], warn: Warn
) -> None:
    """tifffile makes do with what it finds. Only frames at the end may be absent."""
    header, description = tiff.micromanager_metadata, tiff.pages.first.description
    for axis in "CZT":
        planned, found = int(header["Summary"].get(_PLANNED[axis], 1)), sizes.get(axis, 1)
        if found >= planned:
            continue
        said = f"it has {found} of the {planned} {_PLANNED[axis].lower()} that were planned"
        if axis != "T" or header["IndexMap"][:, 2].min() > 0 or not is_ome(description):
            raise UnreadableError(f"{said}; put the other files of the stack beside it")
        for link in parse_xml(description).iter("UUID"):
            files.member(link.get("FileName", tiff.filename), files.folder)
        warn(f"{said}, as if the acquisition was stopped; check that no file is missing")
