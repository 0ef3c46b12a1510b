"""What a compiled C program relies on: symbols, prototypes, constants and the layout of structs."""

import re
import subprocess
import tempfile
from pathlib import Path

HEADERS = [f"include/voxwarp/{name}.h" for name in ("voxwarp", "io", "batch")]
HEADERS.append("src/header/interface.h")
PROGRAM = """#include <stdio.h>
#include <voxwarp/batch.h>
#include <voxwarp/diffusion.h>
#include <voxwarp/elastix.h>
#include <voxwarp/fields.h>
#include <voxwarp/io.h>
#include <voxwarp/threads.h>
#include <voxwarp/sample.h>
int main(void) {{ {} }}"""


def without_names(declaration):
    """The names of parameters may change."""
    return re.sub(r"\s?(?<=[ *])\w+(?=(\[\w*\])?(,|\)(?!\()))", "", declaration)


def members(body):
    """The name and the declaration of each."""
    for declaration in map(str.strip, body.split(";")[:-1]):
        if function := re.search(r"\(\*(\w+)\)", declaration):
            yield function[1], without_names(declaration)
            continue
        kind, names = re.fullmatch(r"([^,]*?) (\**\w+(?:\[.*?\])*(?:,.*)?)", declaration).groups()
        for each in names.split(", "):
            yield re.search(r"\w+", each)[0], f"{kind} {each}"


def measures(code):
    """Each fact that the compiler knows, as a format and the expression that completes it."""
    for body in re.findall(r"\benum \w* ?\{(.*?)\}", code):
        for name in re.findall(r"(?:^|,) (\w+)", body):
            yield f"{name} = %ld", name
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", code):
        found = list(members(body))
        # The place in the order tells a member that was put in a gap from one that was appended.
        for place, (member, declaration) in enumerate(found):
            yield f"{name} member {place} at %ld: {declaration}", f"offsetof({name}, {member})"
        # The caller makes the room for a struct that is returned, whatever its struct_size.
        if found[0][0] != "struct_size" or re.search(rf"VW_API {name} \w", code):
            yield f"{name} has {len(found)} members in %ld bytes", f"sizeof({name})"


def header_facts(root, build):
    code = "".join((root / name).read_text() for name in HEADERS)
    code = " ".join(
        re.sub(r"/\*.*?\*/|^#[^\n]*", " ", code, flags=re.DOTALL | re.MULTILINE).split()
    )
    yield from map(without_names, re.findall(r"VW_(?:API|FN|TEXTURE_FN) (.*?);", code))
    yield from map(without_names, re.findall(r"(typedef [^{;]*);", code))
    yield from re.findall(r"(typedef enum \w+) \{", code)
    calls = "".join(f'printf("{form}\\n", (long){value});' for form, value in measures(code))
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "measure"
        compiler = ["cc", "-xc", "-", f"-I{root}/include", f"-I{build}/include", "-o", program]
        subprocess.run(compiler, input=PROGRAM.format(calls), text=True, check=True)
        yield from subprocess.check_output(program, text=True).splitlines()


def symbol_facts(build):
    for library in "libvoxwarp.so", "libvoxwarp-io.so":
        table = subprocess.check_output(["nm", "-D", "--defined-only", build / "lib" / library])
        for name in sorted(re.findall(r" [A-Z] (\w+)", table.decode())):
            yield f"{library} exports {name}"


def facts(root, build):
    return [*symbol_facts(build), *header_facts(root, build)]
