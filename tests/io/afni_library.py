"""Calls the library in which AFNI's programs do their work, since conda-forge has no 3dNwarpApply.

    afni_library.py warp FIELD OUT                       writes a field again, as 3dQwarp does
    afni_library.py apply OUT SOURCE MASTER TRANSFORM... as 3dNwarpApply -interp linear

Several commands may follow each other, with "and" between them.
"""

import ctypes
import shutil
import sys
from pathlib import Path

LINEAR = 1


class Datasets(ctypes.Structure):
    _fields_ = [
        ("count", ctypes.c_int),
        ("capacity", ctypes.c_int),
        ("items", ctypes.POINTER(ctypes.c_void_p)),
    ]


def load():
    folder = Path(shutil.which("3dvolreg")).resolve().parent.parent / "lib"
    for name in "libm.so.6", "libz.so.1", "libexpat.so.1", folder / "libf2c.so":
        ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(folder / "libmri.so")


def call(name, *arguments):
    function = getattr(LIBRARY, name)
    function.restype = ctypes.c_void_p
    words = (
        ctypes.create_string_buffer(a.encode()) if isinstance(a, str) else a for a in arguments
    )
    return ctypes.c_void_p(function(*words))


def write(dataset):
    call("THD_write_3dim_dataset", None, None, dataset, True)


def warp(field, out):
    read = call("IW3D_from_dataset", call("THD_open_dataset", field), 0, 0)
    write(call("IW3D_to_dataset", read, out))


def apply(out, source, master, *transforms):
    made = call(
        "THD_nwarp_dataset_array",
        call("IW3D_read_nwarp_catlist", " ".join(transforms)),
        ctypes.byref(Datasets(1, 1, ctypes.pointer(call("THD_open_dataset", source)))),
        call("THD_open_dataset", master),
        (ctypes.c_char_p * 1)(out.encode()),
        *(LINEAR, LINEAR, ctypes.c_float(0), ctypes.c_float(1), 0),
    )
    write(ctypes.c_void_p(Datasets.from_address(made.value).items[0]))


if __name__ == "__main__":
    LIBRARY = load()
    for command in " ".join(sys.argv[1:]).split(" and "):
        verb, *operands = command.split()
        {"warp": warp, "apply": apply}[verb](*operands)
