"""Rewrites the lists in `released/` from the build in $VOXWARP_BUILD, or else in `build`.

Each line is one fact that users may rely on, so an addition only ever adds lines.
"""

import os
import sys
from pathlib import Path

import c_facts
import command_facts
import python_facts

ROOT = Path(__file__).resolve().parents[2]
RELEASED = Path(__file__).with_name("released")
PARTS = {"c": c_facts, "command": command_facts, "python": python_facts}

if __name__ == "__main__":
    build = Path(os.environ.get("VOXWARP_BUILD") or ROOT / "build").resolve()
    sys.path.insert(0, str(build / "python"))
    for part, lister in PARTS.items():
        lines = dict.fromkeys(lister.facts(ROOT, build))
        (RELEASED / f"{part}.txt").write_text("".join(f"{line}\n" for line in lines))
