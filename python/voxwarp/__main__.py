"""The voxwarp command, which the package carries."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.environ["VOXWARP_PYTHON"] = sys.executable  # for the formats that only Python reads
    os.execv(Path(__file__).with_name("voxwarp"), sys.argv)  # a link's name picks the command


if __name__ == "__main__":
    main()
