"""The C++ filter, beside ITK's own and the C call. Needs ITK's headers and a C++ compiler."""

import argparse
import json
import subprocess
from pathlib import Path

BENCH = Path(__file__).resolve().parent


def cmake(*arguments: str | Path) -> None:
    done = subprocess.run(["cmake", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)


def build_program(build: Path) -> Path:
    """Against the library in the folder `build`."""
    folder = build.resolve() / "itk-bench"
    cmake("--install", build, "--prefix", folder / "prefix")
    flags = "-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_PREFIX_PATH={folder / 'prefix'}"
    cmake("-S", BENCH / "itk", "-B", folder, "-G", "Ninja", *flags)
    cmake("--build", folder)
    return folder / "time_filters"


def race(build: Path, edge: int = 256, budget: float = 1, device: str = "cpu") -> None:
    command = build_program(build), str(edge), str(budget), device
    with subprocess.Popen(command, stdout=subprocess.PIPE) as program:
        for row in map(json.loads, program.stdout):
            native, ours, theirs = row["native"], row["filter"], row["itk"]
            print(
                f"{row['title']:16}{ours * 1e3:9.4g} ms, {ours / native:.2f}x the C call; "
                f"ITK {theirs * 1e3:.4g} ms, {theirs / ours:.1f}x as long",
                flush=True,
            )
    if program.returncode:
        raise SystemExit(f"{command[0]} failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=BENCH.parent / "build", help="voxwarp's")
    parser.add_argument("--edge", type=int, default=256, help="voxels along each axis")
    parser.add_argument("--seconds", type=float, default=1, help="time to spend on each figure")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    race(options.build, options.edge, options.seconds, options.device)


if __name__ == "__main__":
    main()
