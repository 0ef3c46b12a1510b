"""Writes the C++ and CMake of docs/itk.md as a project, into the folder that is named."""

import re
import sys
from pathlib import Path

PAGE = (Path(__file__).resolve().parents[2] / "docs/itk.md").read_text()

# What the fragments take as given.
PROJECT = """cmake_minimum_required(VERSION 3.18)
project(manual C CXX)
add_executable(program program.cpp)
"""
PROGRAM = """INCLUDES
#include <itkTranslationTransform.h>
using Image = itk::Image<float, 2>;
int main()
{
    const auto moving = Image::New();
    moving->SetRegions(Image::SizeType{{2, 2}});
    moving->Allocate();
    moving->FillBuffer(5);
    const auto fixed = moving;
    const auto transform = itk::TranslationTransform<double, 2>::New();
    STATEMENTS
    return resampler->GetOutput()->GetPixel({{1, 1}}) != 5;
}
"""


def block(language):
    (text,) = re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)
    return text


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
includes, _, statements = block("cpp").partition("\n\n")
(folder / "CMakeLists.txt").write_text(PROJECT + block("cmake"))
(folder / "program.cpp").write_text(
    PROGRAM.replace("INCLUDES", includes).replace("STATEMENTS", statements)
)
