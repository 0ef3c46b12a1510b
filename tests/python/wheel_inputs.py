"""Has other programs write, into the given folder, what CI reads through an installed wheel."""

import shutil
import sys
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import tifffile
from dicom_files import VOLUME, sample, write_series
from manual import blocks, command_lines
from tiff_dialects import lsm

folder = Path(sys.argv[1])
(folder / "readme.sh").write_text("\n".join(command_lines("README.md")))
(folder / "readme.py").write_text("".join(blocks("README.md", "python")))
np.save(folder / "volume.npy", VOLUME)
write_series(folder / "series")
shutil.copy(sample("SC_rgb_jpeg_gdcm.dcm"), folder / "lossless.dcm")  # needs the extra's codec
said = {"axes": "ZYX", "spacing": 2.5, "unit": "mm"}
tifffile.imwrite(folder / "stack.tif", VOLUME, imagej=True, compression="zlib", metadata=said)
sitk.WriteTransform(sitk.TranslationTransform(3, (0, 0, 2.5)), folder / "shift.h5")  # one slice
np.save(folder / "zeiss.npy", lsm(folder / "zeiss.lsm").array)
# libtiff lacks JPEG 2000, so this one needs imagecodecs.
wavelets = {"compression": "jpeg2000", "metadata": {"axes": "ZYX"}}
tifffile.imwrite(folder / "wavelets.ome.tif", VOLUME, **wavelets)
