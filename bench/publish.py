"""Puts the results of saved runs into the manual's page on performance, and redraws its charts.

python bench/run.py cpu pictures >cpu.txt
python bench/publish.py cpu.txt

The page names the sections of each block in a comment. A block that no run has is left as it is.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path

import chart

DOCS = Path(__file__).parents[1] / "docs"
BLOCK = re.compile(r"^<!-- ([\w -]+) -->\n.*?^<!-- end -->$", re.MULTILINE | re.DOTALL)
SECTION = re.compile(r"^== (\S+)\n", re.MULTILINE)
TABLE_ROW = re.compile(r"^\|.*\|", re.MULTILINE)
CHARTS = {"speed.svg": ["One GPU", "Two cores"], "training.svg": ["Training on one GPU"]}


def sections_in(runs: list[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for printed in runs:
        _, *parts = SECTION.split(printed)
        for name, text in zip(parts[::2], parts[1::2], strict=True):
            found[name].append(text.strip("\n"))
    return found


def rendered(texts: list[str]) -> str:
    """Tables are joined under the first one's heading, and other text stands as it was printed."""
    first, *others = [TABLE_ROW.findall(text) for text in texts]
    if not first:
        return "\n".join(["```text", "\n\n".join(texts), "```"])
    return "\n".join(first + [row for rows in others for row in rows[2:]])


def updated(page: str, runs: list[str]) -> str:
    sections = sections_in(runs)

    def filled(block: re.Match[str]) -> str:
        names = block[1].split()
        missing = [name for name in names if name not in sections]
        if missing == names:
            return block[0]
        if missing:
            raise SystemExit(f"the block of {block[1]} also needs a run of {', '.join(missing)}")
        body = rendered([text for name in names for text in sections[name]])
        return f"<!-- {block[1]} -->\n{body}\n\n<!-- end -->"

    return BLOCK.sub(filled, page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", type=Path, help="what run.py printed")
    path = DOCS / "performance.md"
    page = updated(path.read_text(), [each.read_text() for each in parser.parse_args().runs])
    path.write_text(page)
    for name, headings in CHARTS.items():
        below = {each: page.partition(f"# {each}\n")[2].partition("\n#")[0] for each in headings}
        chart.save({title: chart.rows_in(text) for title, text in below.items()}, DOCS / name)


if __name__ == "__main__":
    main()
