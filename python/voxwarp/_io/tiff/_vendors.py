"""What each instrument's own tags say of the spacing, the times, the channels and the values."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile.tifffile import metaseries_description_metadata, svs_description_metadata

from ..._core import _units
from .._external import UnreadableError
from ._members import parse_xml

_UM, _NM, _M = 1e-3, 1e-6, 1e3  # in millimetres

Transform = Callable[[NDArray[Any]], NDArray[Any]]


class Stated(NamedTuple):
    """0 and empty stand for what the tags do not say."""

    spacing: Sequence[float] = (0, 0, 0)
    unit_mm: float = 0
    time_step: float = 0
    names: Sequence[str] = ()
    colors: Sequence[Sequence[int]] = ()  # red, green and blue
    depths: Sequence[float] = ()  # of the slices, if they may be uneven
    pages: Mapping[str, int] = {}  # their axes, slowest first, where tifffile's are not the whole
    transform: Transform | None = None  # from the stored values
    gap: int | None = None  # the value of tiles that the file leaves out


def _microns(*lengths: float, unit_mm: float = _UM) -> Stated:
    return Stated([float(f"{n * (unit_mm / _UM):.15g}") for n in (*lengths, 0)[:3]], _UM)


def _mean_step(values: Any) -> float:
    return float(np.mean(np.diff(values))) if len(values) > 1 else 0


def _lsm(tiff: Any, series: Any) -> Stated:
    tags = tiff.lsm_metadata
    channels = tags.get("ChannelColors", {})
    return _microns(*(tags[f"VoxelSize{axis}"] for axis in "XYZ"), unit_mm=_M)._replace(
        time_step=tags.get("TimeIntervall") or _mean_step(tags.get("TimeStamps", ())),
        names=channels.get("ColorNames", ()),
        colors=channels.get("Colors", ()),
    )


def _stk(tiff: Any, series: Any) -> Stated:
    tags = tiff.stk_metadata
    if tags["NumberPlanes"] > 1 and not series.keyframe.is_final:
        raise UnreadableError("voxwarp does not read a compressed STK stack; save it uncompressed")
    steps = np.nan_to_num(tags.get("ZDistance", [0.0]))
    day = 24 * 3600 * 1000  # the times are milliseconds since midnight
    times = np.unwrap(np.asarray(tags.get("TimeCreated", [0]), float), period=day) / 1000
    is_calibrated = tags.get("SpatialCalibration", 1)
    return Stated(
        [tags.get(f"{axis}Calibration", 0) * bool(is_calibrated) for axis in "XY"] + [steps[0]],
        _units.in_mm(tags.get("CalibrationUnits", "")) if is_calibrated else 0,
        _mean_step(times),
        depths=np.cumsum([0, *steps[:-1]]).tolist(),
    )


def _metaseries(tiff: Any, series: Any) -> Stated:
    planes = [
        metaseries_description_metadata(page.aspage().description)["PlaneInfo"] for page in series
    ]
    first, depths = planes[0], [plane.get("z-position", 0) for plane in planes]
    unit_mm = _units.in_mm(first.get("spatial-calibration-units", ""))
    stated = Stated()
    if first.get("spatial-calibration-state") and unit_mm:
        stated = _microns(*(first[f"spatial-calibration-{a}"] for a in "xy"), unit_mm=unit_mm)
    if len(set(depths)) == len(depths):
        return stated._replace(spacing=[*stated.spacing[:2], _mean_step(depths)], depths=depths)
    times = [plane.get("acquisition-time-local") for plane in planes]
    if len(set(depths)) > 1 or not all(times):
        return stated
    seconds = [(time - times[0]).total_seconds() for time in times]
    return stated._replace(time_step=_mean_step(seconds), pages={"T": len(planes)})


def _fluoview(tiff: Any, series: Any) -> Stated:
    steps = {
        tifffile.TIFF.MM_DIMENSIONS.get(name.upper()): (step, unit)
        for name, _, _, step, unit in tiff.fluoview_metadata["Dimensions"]
    }
    x, y, z, t = [steps.get(axis, (0, "")) for axis in "XYZT"]
    unit_mm = _units.in_mm(x[1])
    lengths = [n * (_units.in_mm(unit) / unit_mm if unit_mm else 1) for n, unit in (x, y, z)]
    return Stated(lengths, unit_mm, t[0] * _units.in_seconds(t[1]))


def _nih(tiff: Any, series: Any) -> Stated:
    """As ImageJ reads it, to which white-is-zero is only a way to display the values."""
    tags = tiff.nih_metadata
    if tags["nSlices"] > len(tiff.pages):
        raise UnreadableError("this NIH Image stack lists too few pages; save it from ImageJ")
    units = dict(enumerate(["nm", "um", "mm", "cm", "m", "km", "inch", "ft", "mi"], 5))
    unit_mm = _units.in_mm(units.get(tags["UnitsID"] + 5 * (tags["Version"] <= 153), ""))
    width = 1 / tags["XScale"] if tags["XScale"] and tags["Version"] > 106 else 0
    spacing = width, width / (tags["PixelAspectRatio"] or 1), tags["SliceSpacing"]
    stated = Stated(spacing, unit_mm * bool(width), tags["FrameInterval"], transform=lambda v: v)
    if tags["FrameInterval"] and not tags["SliceSpacing"]:
        stated = stated._replace(pages={"T": len(tiff.pages)})
    function, optical_density = tags["CurveFitType"], 11
    if function != optical_density and not (0 <= function <= 8 and tags["nCoefficients"] > 0):
        return stated
    if function > 3:
        raise UnreadableError(
            "voxwarp does not read an NIH Image file whose calibration is no polynomial; save it "
            "from ImageJ"
        )
    polynomial = np.polynomial.Polynomial(tags["Coeff"][: function + 2])
    return stated._replace(transform=lambda values: polynomial(values).astype(np.float32))


def _micro_manager(tiff: Any, series: Any) -> Stated:
    tags = tiff.micromanager_metadata.get("Summary", {})
    width = float(
        tags.get("PixelSize_um") or tiff.pages.first.tags[51123].value.get("PixelSizeUm", 0)
    )
    names = tags.get("ChNames") or ()
    if series.kind == "ndtiff":
        index = tifffile.read_ndtiff_index(f"{tiff.filehandle.dirname}/NDTiff.index")
        found = list(dict.fromkeys(entry[0].get("channel") for entry in index))
        names = found if isinstance(found[0], str) else names
    return _microns(width, width, float(tags.get("z-step_um") or 0))._replace(
        time_step=float(tags.get("Interval_ms") or 0) / 1000,
        names=names,
        colors=[(int(argb) & 0xFFFFFF).to_bytes(3) for argb in tags.get("ChColors") or ()],
    )


def _scanimage(tiff: Any, series: Any) -> Stated:
    """Its versions keep the same settings in different places, and under different prefixes."""
    page = tiff.pages.first
    text = page.software if page.software.startswith("SI.") else page.description
    settings = tiff.scanimage_metadata.get("FrameData") or tifffile.matlabstr2py(
        text.replace("\r", "\n") + "\n"
    )
    by_name = {name.rpartition(".")[2]: value for name, value in settings.items()}

    def first_of(*names: str) -> float:
        found = [by_name.get(name) for name in names]
        return next((n for n in found if isinstance(n, int | float) and 0 < abs(n) < math.inf), 0)

    saved = by_name.get("channelSave", by_name.get("channelsSave", 1))
    channels = int(first_of("numberOfChannelsSave")) or np.size(saved)
    planes = math.prod(series.shape) // page.size // channels
    slices = int(first_of("actualNumSlices", "numSlices", "stackNumSlices", "numberOfZSlices"))
    repeats = first_of("framesPerSlice", "numberOfFrames") // (first_of("logAverageFactor") or 1)
    step = first_of("actualStackZStepSize", "stackZStepSize", "zStepSize")
    period = first_of("scanFramePeriod") * (first_of("logAverageFactor") or 1)
    period = period or 1 / (first_of("frameRate") or math.inf)
    stated = _microns(0, 0, abs(step))._replace(time_step=period)
    if not slices and "Z" in series.axes:
        return stated
    if slices <= 1 or settings.get("SI.hStackManager.enable") is False:
        return stated._replace(pages={"T": planes, "C": channels})
    if planes == slices * repeats or planes == slices:
        return stated._replace(pages={"Z": slices, "T": planes // slices, "C": channels})
    if repeats > 1 or planes % slices or first_of("numDiscardFlybackFrames"):
        raise UnreadableError(
            "voxwarp does not read ScanImage's volumes if they are cut short, repeat their slices "
            "or have flyback frames; save those that you need with tifffile"
        )
    pages = {"T": planes // slices, "Z": slices, "C": channels}
    return stated._replace(pages=pages, time_step=period * slices)


def _sis(tiff: Any, series: Any) -> Stated:
    tags = tiff.sis_metadata or {}
    return _microns(tags.get("pixelsizex", 0), tags.get("pixelsizey", 0), unit_mm=_M)


def _fei(tiff: Any, series: Any) -> Stated:
    tags = tiff.fei_metadata
    scan = tags.get("EScan", {}) | tags.get("IScan", {}) | tags.get("Scan", {})
    width = scan.get("PixelWidth") or 0
    return _microns(width, scan.get("PixelHeight") or width, unit_mm=_M)


def _zeiss_sem(tiff: Any, series: Any) -> Stated:
    """The second of its two sizes is that of a picture 1024 pixels wide."""
    shares = {"ap_image_pixel_size": 1, "ap_pixel_size": 1024 / series.keyframe.imagewidth}
    for key, share in shares.items():
        if key in tiff.sem_metadata:
            _, size, unit = tiff.sem_metadata[key]
            return _microns(size * share, size * share, unit_mm=_units.in_mm(unit))
    return Stated()


def _tvips(tiff: Any, series: Any) -> Stated:
    tags = tiff.tvips_metadata
    return _microns(tags.get("PixelSizeX", 0), tags.get("PixelSizeY", 0), unit_mm=_NM)


def _eer(tiff: Any, series: Any) -> Stated:
    tags, frames = tiff.eer_metadata, math.prod(series.shape) // series.keyframe.size
    sizes = [tags.get(f"sensorPixelSize.{side}", 0) for side in ("width", "height")]
    step = tags.get("exposureTime", 0) / tags.get("numberOfFrames", frames)
    return _microns(*sizes, unit_mm=_M)._replace(time_step=step, pages={"T": frames})


def _pilatus(tiff: Any, series: Any) -> Stated:
    return _microns(*tiff.pilatus_metadata.get("Pixel_size", (0, 0)), unit_mm=_M)


def _svs(tiff: Any, series: Any) -> Stated:
    size = svs_description_metadata(tiff.pages.first.description).get("MPP", 0)
    return _microns(size, size)._replace(gap=255)


def _ndpi(tiff: Any, series: Any) -> Stated:
    """Focal planes state their offset in nanometres."""
    depths = [page.aspage().tags.valueof(65424, 0) / 1000 for page in series]
    return _microns(0, 0, _mean_step(depths))._replace(depths=depths)


def _philips(tiff: Any, series: Any) -> Stated:
    path = './/*[@ObjectType="PixelDataRepresentation"]/*[@Name="DICOM_PIXEL_SPACING"]'
    text = parse_xml(tiff.philips_metadata).findtext(path, "0 0")
    height, width = map(float, text.replace('"', "").split())
    return _microns(width, height, unit_mm=1)._replace(gap=255)


def _bif(tiff: Any, series: Any) -> Stated:
    packets = [page.tags.valueof(700) for page in (tiff.pages.first, series.keyframe)]
    texts = [bytes(p, "utf-8") if isinstance(p, str) else bytes(p) for p in packets if p]
    roots = [parse_xml(text.strip(b"\0")) for text in texts]
    elements = list(itertools.chain(*(root.iter() for root in roots)))
    if any(float(each.get(f"Overlap{axis}", 0)) for each in elements for axis in "XY"):
        raise UnreadableError(
            "voxwarp does not stitch the overlapping tiles of a Ventana BIF slide; export it as "
            "OME-TIFF"
        )
    size = next((float(e.attrib["ScanRes"]) for e in elements if "ScanRes" in e.attrib), 0)
    return _microns(size, size)._replace(gap=255)


def scn_images(tiff: Any) -> list[tuple[Any, bool]]:
    """The view of each image, in nanometres, and whether it shows the whole slide."""
    return [
        (view, all(view.get(size) == slide.get(size) for size in ("sizeX", "sizeY")))
        for slide in parse_xml(tiff.scn_metadata).findall("collection")
        for view in slide.findall("image/view")
    ]


def _scn(tiff: Any, series: Any) -> Stated:
    view, page = scn_images(tiff)[tiff.series.index(series)][0], series.keyframe
    sizes = float(view.get("sizeX")) / page.imagewidth, float(view.get("sizeY")) / page.imagelength
    return _microns(*sizes, float(view.get("spacingZ", 0)), unit_mm=_NM)


def _qpi(tiff: Any, series: Any) -> Stated:
    pages = [parse_xml(page.aspage().description) for page in series]
    return _microns(0, 0)._replace(
        names=[page.findtext("Name", "") for page in pages],
        colors=[list(map(int, text.split(","))) for p in pages if (text := p.findtext("Color"))],
    )


def _indica(tiff: Any, series: Any) -> Stated:
    names = [
        each.get("name", "") for each in parse_xml(tiff.pages.first.description).iter("channel")
    ]
    return _microns(0, 0)._replace(names=names, pages={"C": len(series)})


class Vendor(NamedTuple):
    format_name: str  # of up to 15 letters
    read: Callable[[Any, Any], Stated]  # from the file and the series
    is_slide: bool = False  # then its overviews have no spacing


# By tifffile's flag. The first that a file has counts.
_VENDORS = {
    "lsm": Vendor("Zeiss LSM", _lsm),
    "mmstack": Vendor("Micro-Manager", _micro_manager),
    "ndtiff": Vendor("NDTiff", _micro_manager),
    "fluoview": Vendor("FluoView TIFF", _fluoview),
    "stk": Vendor("MetaMorph STK", _stk),
    "metaseries": Vendor("MetaSeries TIFF", _metaseries),
    "sis": Vendor("Olympus SIS", _sis),
    "scanimage": Vendor("ScanImage TIFF", _scanimage),
    "nih": Vendor("NIH Image TIFF", _nih),
    "mdgel": Vendor("MD Gel", lambda _, series: Stated(transform=series.transform)),
    "fei": Vendor("FEI TIFF", _fei),
    "sem": Vendor("Zeiss SEM TIFF", _zeiss_sem),
    "tvips": Vendor("TVIPS TIFF", _tvips),
    "eer": Vendor("EER", _eer),
    "pilatus": Vendor("Pilatus TIFF", _pilatus),
    "scn": Vendor("Leica SCN", _scn),
    "svs": Vendor("Aperio SVS", _svs, True),
    "qpi": Vendor("QPI TIFF", _qpi, True),
    "ndpi": Vendor("NDPI", _ndpi, True),
    "bif": Vendor("Ventana BIF", _bif, True),
    "philips": Vendor("Philips TIFF", _philips, True),
    "avs": Vendor("Argos AVS", lambda *_: _microns(0, 0), True),
    "indica": Vendor("Indica TIFF", _indica, True),
}


def stated_by(tiff: Any, series: Any) -> tuple[str, Stated]:
    """The format's name, and what the file says of one of its series."""
    if series.kind == "ome":
        return "OME-TIFF", Stated()
    for flag, vendor in _VENDORS.items():
        if getattr(tiff, f"is_{flag}"):
            is_overview = (vendor.is_slide or flag == "lsm") and series is not tiff.series[0]
            return vendor.format_name, Stated() if is_overview else vendor.read(tiff, series)
    return "TIFF", Stated()
