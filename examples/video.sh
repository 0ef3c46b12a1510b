#!/bin/bash
# Scales a video with the interpolating cubic, and keeps its sound. ffmpeg decodes and encodes.
#   examples/video.sh clip.mp4 3840x2160 large.mp4
set -euo pipefail
[ $# -eq 3 ] || { echo "usage: $0 IN WIDTHxHEIGHT OUT" >&2; exit 2; }
input=$1 new_size=$2 output=$3

# Raw frames say nothing of their size or rate, so ask for the header of a stream that does.
header=$(ffmpeg -nostdin -v error -i "$input" -frames:v 1 -pix_fmt gray -f yuv4mpegpipe - | sed -n 1p)
read -r _ width height rate _ <<<"$header" # YUV4MPEG2 W1920 H1080 F30000:1001 ...

ffmpeg -nostdin -v error -i "$input" -f rawvideo -pix_fmt rgba - |
    voxwarp resample - - --raw-size "${width#W},${height#H}" --raw-type uint8 --raw-components 4 \
        --size "${new_size/x/,}" --interp cubic |
    ffmpeg -v error -f rawvideo -pix_fmt rgba -video_size "$new_size" -framerate "${rate#F}" -i - \
        -i "$input" -map 0:v -map '1:a?' -c:a copy -pix_fmt yuv420p "$output"
