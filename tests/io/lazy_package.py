"""voxwarp, imported at its first use, since fuzz seeds are made where it cannot be."""

import importlib


def __getattr__(name):
    return getattr(importlib.import_module("voxwarp"), name)
