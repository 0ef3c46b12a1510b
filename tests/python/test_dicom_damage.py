"""A DICOM header with damaged bytes gives an image, or an error that names the file."""

import numpy as np
import pytest
import voxwarp as vw
from dicom_files import (
    TURN,
    VOLUME,
    dataset,
    enhanced,
    indexed,
    item,
    mapping,
    mr,
    padded,
    place,
    save,
    segmentation,
    siemens,
)

pytestmark = pytest.mark.filterwarnings("ignore")

ROUNDS = 100
SMALL = VOLUME[:4, :2, :4].copy()
SEGMENTED = np.array([0, 2, 100, 900, 1, 5, 4000, 2, 2, 0, 0], "u2")


def groups(frame):
    content = item(
        DimensionIndexValues=[frame, 1], FrameAcquisitionDateTime=f"2020010112000{frame}"
    )
    pieces = [mapping(2.0, span=(0, 9)), mapping(table=[1.0, 2.0], span=(10, 11))]
    return {"FrameContentSequence": [content], "RealWorldValueMappingSequence": pieces}


def gated():
    tags = {"TimeSlotVector": [1, 1, 2, 2], "SliceVector": [1, 2, 1, 2]}
    tags |= {"FrameIncrementPointer": [*tags], "SpacingBetweenSlices": 2, "Modality": "NM"}
    phases = [item(ActualFrameDuration=1000, NumberOfFramesInPhase=2)]
    return dataset(SMALL, PhaseInformationSequence=phases, **tags | place(0))


SEEDS = {
    "mosaic": lambda: siemens(VOLUME[:, :6, :8], TURN[:, 2]),
    "palette": lambda: indexed(SMALL[0], [14, 0, 16], [SEGMENTED] * 3, "Segmented"),
    "enhanced": lambda: padded(mr(SMALL, **enhanced([0, 1, 0, 1], groups)), 7, 9),
    "gated": gated,
    "segments": lambda: segmentation(SMALL > 999, [1, 2, 1, 2], [0, 0, 1, 3]),
}


@pytest.mark.parametrize("name", SEEDS)
def test_damaged_bytes(tmp_path, name):
    made, rng = SEEDS[name](), np.random.default_rng(0)
    made.SOPInstanceUID = "1.2.3"  # else its length is random
    path = save(tmp_path / "a.dcm", made)
    whole, errors = np.fromfile(path, "u1"), []
    vw.read(path)
    for _ in range(ROUNDS):
        damaged = whole.copy()
        at = rng.integers(132, len(whole) - len(made.PixelData), 2)
        damaged[at] = rng.choice([0, 255, *b"09-e\\", *rng.integers(0, 256, 3)], 2)
        damaged.tofile(path)
        try:
            vw.read(path)
        except OSError as error:
            errors.append(str(error))
    assert errors
    assert all(each.startswith(f"{path}: ") and "\n" not in each for each in errors)
