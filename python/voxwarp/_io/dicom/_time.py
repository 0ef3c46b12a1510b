"""When the volumes of a DICOM series, or the frames of a film, were taken."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np
from pydicom.valuerep import DT

from .._external import Description
from ._file import blame
from ._planes import Plane
from ._tags import Tags, as_tuple, item_in, value_in

Times = Sequence[float | None]  # in seconds

_TIMES_KEY = "frame_times"
_DAY = 86400
_JITTER = 0.02  # of a step; an MR scanner's clock ticks every 2.5 ms


def time_of(tags: Tags, event: str) -> float | None:
    """Of "Acquisition" or "Content", in seconds. None also if anonymising has left it invalid."""
    is_acquisition = event == "Acquisition"
    text = tags.get("FrameAcquisitionDateTime", "AcquisitionDateTime") if is_acquisition else None
    if text is None and (time := tags.get(f"{event}Time")):
        text = f"{tags.get(f'{event}Date') or '20000101'}{time}".replace(":", "")
    try:
        moment: datetime | None = DT(str(text or ""))
    except ValueError:
        return None
    return (moment.replace(tzinfo=None) - datetime(2000, 1, 1)).total_seconds() if moment else None


def past_midnight(times: Times) -> Times:
    """Times of one day that lie over 18 hours apart have a date that is missing or did not turn."""
    known = sorted(time for time in times if time is not None)
    for early, late in itertools.pairwise(known):
        if late - early > 0.75 * _DAY and known[0] // _DAY == known[-1] // _DAY:
            return [time if time is None or time >= late else time + _DAY for time in times]
    return times


def _film_times(tags: Tags, count: int) -> Times:
    if steps := as_tuple(tags.get("FrameTimeVector")):
        return list(np.cumsum([0, *steps[1:]]) / 1000)
    gated = item_in(item_in(tags.header, "GatedInformationSequence"), "DataInformationSequence")
    step = abs(tags.number("FrameTime") or value_in(gated, "FrameTime") or 0) / 1000
    if not step and (rate := tags.number("CineRate")):
        step = 1 / rate
    slots = as_tuple(tags.get("TimeSlotVector"))
    is_one_beat = not slots or max(slots) == count
    return [i * step for i in range(count)] if is_one_beat else ()


def _phase_times(tags: Tags) -> Times:
    """Of a gamma camera's dynamic study."""
    times, now = [], 0.0
    for phase in (Tags(item, 0) for item in tags.get("PhaseInformationSequence") or ()):
        step = phase.number("ActualFrameDuration") + (pause := phase.number("PauseBetweenFrames"))
        now += phase.number("PhaseDelay")
        count = int(phase.number("NumberOfFramesInPhase"))
        times += [(now + i * step) / 1000 for i in range(count)]
        now += count * step - pause
    return times


def _clocks(planes: Sequence[Plane]) -> Iterator[Times]:
    """Each way in which the headers may state the times, the most exact first."""
    tags = [plane.tags for plane in planes]
    yield _phase_times(tags[0])
    yield _film_times(tags[0], len(tags))
    yield [each.get("TemporalPositionTimeOffset") for each in tags]
    yield [each.number("FrameReferenceTime") / 1000 for each in tags]
    triggers = [each.get("TriggerTime", "NominalCardiacTriggerDelayTime") for each in tags]
    yield [None if each is None else each / 1000 for each in triggers]
    moments = past_midnight([time_of(each, "Acquisition") for each in tags])
    yield [None if each is None else each - (moments[0] or 0) for each in moments]


def _stated_step(tags: Tags) -> float:
    """Only an echo-planar sequence takes a whole volume in one repetition."""
    sequence = as_tuple(tags.get("ScanningSequence", "EchoPlanarPulseSequence") or "EP")
    repetition = tags.number("RepetitionTime") if {"EP", "YES"} & set(sequence) else 0
    return (repetition or tags.number("TemporalResolution")) / 1000


def with_times(image: Description, planes: Sequence[Plane]) -> Description:
    """`planes` has one of each frame. Times without one step are listed in a key."""
    with blame(planes[0].file.name):
        stated = _stated_step(planes[0].tags)
        for clock in _clocks(planes):
            times = np.array(clock, float)  # None becomes NaN
            steps = np.diff(times)
            if len(times) != len(planes) or not (steps > 0).all():
                continue
            step = round(float(steps.mean()), 9)
            if abs(steps - step).max() > _JITTER * step:
                listed = " ".join(f"{time:.9g}" for time in times)
                return image._replace(keys={**image.keys, _TIMES_KEY: listed})
            step = stated if abs(stated - step) <= _JITTER * step else step
            return image._replace(time_step=step, time_origin=float(times[0]))
    return image if image.keys else image._replace(time_step=stated)
