"""Maps points with itk-elastix, which has the classes that Debian's elastix is built without.

Each line of input is a JSON list of a folder, the dimension and a parameter file. points.txt there
becomes real/outputpoints.txt, and a line on standard error tells of any failure.

This loads only the two extension modules that it calls, since `import itk` would want a gigabyte of
other packages, and twenty seconds to load them.
"""

import importlib.metadata
import importlib.util
import json
import os
import sys
import types


def load(package, name):
    (file,) = (f for f in importlib.metadata.files(package) if f.name.startswith(f"{name}."))
    spec = importlib.util.spec_from_file_location(f"itk.{name}", file.locate())
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    setattr(sys.modules["itk"], name, module)


def call(module, function, *arguments):
    return getattr(sys.modules[f"itk._{module}Python"], function)(*arguments)


def map_points(folder, ndim, parameters):
    os.chdir(folder)
    name = f"itkTransformixFilterIF{ndim}"
    transformix = call("itkTransformixFilter", f"{name}___New_orig__")
    settings = {
        "MovingImage": call("itkImage", f"itkImageF{ndim}___New_orig__"),
        "TransformParameterFileName": parameters,
        "FixedPointSetFileName": "points.txt",
        "OutputDirectory": "real",
    }
    for key, value in settings.items():
        call("itkTransformixFilter", f"{name}_Set{key}", transformix, value)
    call("ITKCommonBase", "itkProcessObject_Update", transformix)


if __name__ == "__main__":
    sys.modules["itk"] = types.ModuleType("itk")
    load("itk-core", "_ITKCommonPython")
    load("itk-elastix", "_ElastixPython")
    for line in sys.stdin:
        try:
            map_points(*json.loads(line))
            answer = ""
        except RuntimeError as error:
            answer = str(error)
        print(" ".join(answer.split()), file=sys.stderr, flush=True)
