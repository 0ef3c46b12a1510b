"""What a Python program relies on: the names that the user docs show, and their parameters."""

import importlib.util
import inspect
import re
import typing

import numpy as np

MODULES = ["voxwarp", "voxwarp.dask", "voxwarp.ndimage", "voxwarp.nnunet", "voxwarp.sitk"]
# `make test` does not install PyTorch.
MODULES += ["voxwarp.torch"] if importlib.util.find_spec("torch") else []
PUBLIC_METHODS = {"__call__", "__enter__", "__exit__"}


def further_keywords(function, parameter):
    """The keys of the TypedDict in `**options: Unpack[...]`."""
    hint = parameter.annotation
    hint = eval(hint, inspect.unwrap(function).__globals__) if isinstance(hint, str) else hint
    return [key for each in typing.get_args(hint) for key in each.__annotations__]


def signature_facts(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield f"{name} requires ({', '.join(p.name for p in named if p.default is p.empty)})"
    for place, each in enumerate(parameters):
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            yield f"{name} takes {each.name} in place {place}"
        if each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD):
            default = "" if each.default is each.empty else repr(each.default)
            yield f"{name} takes {each.name}={default}"
        if each.kind == each.VAR_KEYWORD:
            definition = function.__init__ if inspect.isclass(function) else function
            yield from (f"{name} takes {key}=" for key in further_keywords(definition, each))


def class_facts(name, kind, members, docs):
    """The docs refer to the docstrings, so the members that those name count as shown."""
    shown = words_of(f"{docs} {kind.__doc__}") | PUBLIC_METHODS
    for member in sorted({*members, *vars(kind), *inspect.get_annotations(kind)} & shown):
        if member.startswith("_") and member not in PUBLIC_METHODS:
            continue
        if callable(getattr(kind, member, None)):
            yield from signature_facts(f"{name}.{member}", getattr(kind, member))
        else:
            yield f"{name} has {member}"


def own_names(module):
    """The drop-ins also pass on the names of what they stand in for."""
    for name in sorted(set(dir(module)) & set(vars(module))):
        if not name.startswith("_") and not inspect.ismodule(vars(module)[name]):
            yield name


def words_of(text):
    return set(re.findall(r"\w+", text))


def facts(root, build):
    pages = {root / "README.md", *root.glob("docs/*.md")} - {root / "docs/architecture.md"}
    docs = "\n".join(page.read_text() for page in pages)
    image = importlib.import_module("voxwarp").Image(np.zeros(1))
    for module in map(importlib.import_module, MODULES):
        for name in sorted(words_of(docs).intersection(own_names(module))):
            member, full_name = getattr(module, name), f"{module.__name__}.{name}"
            if not inspect.isclass(member) or re.search(rf"\b{name}\(", docs):
                yield from signature_facts(full_name, member)
            if inspect.isclass(member):
                set_by_init = vars(image) if member is type(image) else ()
                yield from class_facts(full_name, member, set_by_init, docs)
