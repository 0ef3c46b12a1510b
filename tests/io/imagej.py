"""The real ImageJ, as an oracle."""

import subprocess
from pathlib import Path

import pytest

IMAGEJ = Path("/usr/share/java/ij.jar")


def open_in_imagej(paths):
    """OpenInImageJ.java says what it leaves beside each file."""
    if not IMAGEJ.exists():
        pytest.skip("ImageJ is not installed")
    program = Path(__file__).with_name("OpenInImageJ.java")
    java = ["java", "-Djava.awt.headless=true", "-cp", IMAGEJ, program]
    subprocess.run([*java, *paths], check=True, timeout=300)
