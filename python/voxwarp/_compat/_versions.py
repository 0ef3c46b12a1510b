"""Refusing the versions of another library that its drop-in has not been tested with."""

import re
from collections.abc import Sequence


def require_tested(library: str, installed: str, tested: Sequence[str]) -> None:
    """Raises ImportError unless the `installed` version is among `tested`, which ends with the
    newest. An entry such as "1.6" stands for all of 1.6.x, but for no pre-release."""
    release = installed.partition("+")[0]
    if not any(re.fullmatch(rf"{re.escape(each)}(\.\d+)*(\.post\d+)?", release) for each in tested):
        raise ImportError(
            f"voxwarp has not been tested with {library} {installed}, only with "
            f"{', '.join(tested)}. Run `pip install '{library}=={tested[-1]}.*'`, "
            f"or use {library}'s own classes.",
            name=library,
        )
