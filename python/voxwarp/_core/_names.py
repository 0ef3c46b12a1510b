"""The library's enumerations, each as a table from name to number."""

from .. import _native

NAMES = _native.enumerations()

ALIGNMENTS = NAMES["align"]
BOUNDARIES = NAMES["boundary"]
FILTERS = NAMES["filter_kind"]
INTERPS = NAMES["interp"]
PRECISIONS = NAMES["precision"]
ROUNDINGS = NAMES["rounding"]
# Only the drop-in for nnU-Net offers the rule that is left out.
TIES = {name: code for name, code in NAMES["label_rule"].items() if name != "half-or-zero"}
