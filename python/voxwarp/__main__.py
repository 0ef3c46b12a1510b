"""The voxwarp command, which runs in this process."""

import os
import signal
import sys

from . import _command


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # the command has its own handler
    sys.stdout = sys.stderr  # standard output may be an image, which no decoder may print into
    status = _command.run([os.fsencode(word) for word in sys.argv])
    os._exit(status)  # the command has tidied up, and Python's own exit takes long


if __name__ == "__main__":
    main()
