"""1080p RGBA frames from a pipe to 4K with the cubic, the output discarded, beside ffmpeg's scaler.

Needs only Python and the command: `python bench/video.py build/bin/voxwarp`.
"""

import argparse
import json
import random
import shutil
import subprocess
import time

WIDTH, HEIGHT = 1920, 1080
WARM_UP_FRAMES = 16  # more than either tool holds, so that its start-up is over


def voxwarp_command(voxwarp: str, device: str) -> list[str]:
    flags = (
        f"--raw-size {WIDTH},{HEIGHT} --raw-type uint8 --raw-components 4 "
        f"--size {2 * WIDTH},{2 * HEIGHT} --interp cubic --device {device}"
    )
    return [voxwarp, "resample", "-", "-", *flags.split()]


def ffmpeg_command() -> list[str]:
    """Its bicubic is a convolution, without the B-spline's prefilter."""
    return (
        f"ffmpeg -v error -f rawvideo -pix_fmt rgba -video_size {WIDTH}x{HEIGHT} -i - "
        f"-vf scale={2 * WIDTH}:{2 * HEIGHT}:flags=bicubic -f rawvideo -pix_fmt rgba -"
    ).split()


def measure(command: list[str], frames: list[bytes], seconds: float) -> tuple[float, float]:
    """Frames a second once it runs, and the seconds that it took to start and warm up.

    Once the tool's buffers are full, the pipe takes frames only as fast as it finishes them.
    """
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as tool:
        assert tool.stdin
        for i in range(WARM_UP_FRAMES):
            tool.stdin.write(frames[i % len(frames)])
        warm, count = time.perf_counter(), 0
        while time.perf_counter() < warm + seconds:
            tool.stdin.write(frames[count % len(frames)])
            count += 1
        rate = count / (time.perf_counter() - warm)
    if tool.returncode:
        raise SystemExit(f"{command[0]} failed")
    return rate, warm - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voxwarp", nargs="?", default="voxwarp", help="the path of the command")
    parser.add_argument("--seconds", type=float, default=5, help="for each row (default: 5)")
    parser.add_argument("--device", action="append", help="repeatable; default: all, and auto")
    options = parser.parse_args()

    listed = json.loads(subprocess.check_output([options.voxwarp, "devices", "--json"]))
    names = {device["id"]: device["name"] for device in listed}
    rows = {
        f"{device} {names.get(device, '')}": voxwarp_command(options.voxwarp, device)
        for device in options.device or [*names, "auto"]
    }
    if shutil.which("ffmpeg"):
        rows["ffmpeg bicubic"] = ffmpeg_command()
    else:
        print("ffmpeg is not installed, so its scaler is left out")

    frames = [random.Random(seed).randbytes(WIDTH * HEIGHT * 4) for seed in range(4)]
    for label, command in rows.items():
        rate, warm_up = measure(command, frames, options.seconds)
        print(f"{label:50.50} {rate:7.1f} frames/s, after {warm_up:.1f} s to warm up", flush=True)


if __name__ == "__main__":
    main()
