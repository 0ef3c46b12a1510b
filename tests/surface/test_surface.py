"""Nothing that a release's user docs or public headers show is removed or changed. See pin.py."""

import importlib
import re
import shutil

import c_facts
import pytest
import python_facts
from pin import PARTS, RELEASED, ROOT


@pytest.mark.parametrize("part", PARTS)
def test_all_that_was_released_still_holds(part, build_dir):
    released = (RELEASED / f"{part}.txt").read_text().splitlines()
    present = set(PARTS[part].facts(ROOT, build_dir))
    assert released
    assert [fact for fact in released if fact not in present] == []


def test_the_libraries_export_just_what_the_headers_declare(build_dir):
    exported = {fact.split()[-1] for fact in c_facts.symbol_facts(build_dir)}
    headers = "".join(path.read_text() for path in ROOT.glob("include/voxwarp/*.h"))
    assert exported == set(re.findall(r"^VW_API [^(]*?(\w+)\(", headers, re.MULTILINE))


@pytest.mark.parametrize("name", python_facts.MODULES)
def test_a_module_shows_no_private_name(name):
    module = importlib.import_module(name)
    assert set(python_facts.own_names(module)) <= set(module.__all__)


@pytest.mark.parametrize(
    ("old", "new", "passes"),
    [
        ("} vw_run_options;", "double added; } vw_run_options;", True),
        ("} vw_reduction;", ", VW_REDUCE_ADDED } vw_reduction;", True),
        ("vw_type_size(vw_type type)", "vw_type_size(vw_type renamed)", True),
        ("bool whole_process;", "bool whole_process, in_the_gap;", False),
        ("} vw_image_info;", "double added; } vw_image_info;", False),
        ("} vw_sink;", "double added; } vw_sink;", True),
        ("VW_REDUCE_MIN,", "VW_REDUCE_ADDED, VW_REDUCE_MIN,", False),
        ("int kernel_radius;", "float kernel_radius;", False),
        ("vw_device_describe(int index", "vw_device_describe(long index", False),
    ],
)
def test_only_an_addition_to_a_header_passes(build_dir, tmp_path, old, new, passes):
    for folder in "include", "src/header":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    before = set(c_facts.header_facts(tmp_path, build_dir))
    header = tmp_path / "include/voxwarp/voxwarp.h"
    assert old in header.read_text()
    header.write_text(header.read_text().replace(old, new))
    assert (before <= set(c_facts.header_facts(tmp_path, build_dir))) == passes


@pytest.mark.parametrize(
    ("changed", "passes"),
    [
        (lambda a, b=1, added=0, *, c=2, more=3: None, True),
        (lambda a, added=0, b=1, *, c=2: None, False),
        (lambda a, b=1, *, c=2, required: None, False),
        (lambda a, b=1, *, c=3: None, False),
        (lambda a, b=1: None, False),
    ],
)
def test_only_an_addition_to_a_signature_passes(changed, passes):
    before = set(python_facts.signature_facts("f", lambda a, b=1, *, c=2: None))
    assert (before <= set(python_facts.signature_facts("f", changed))) == passes
