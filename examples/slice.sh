#!/bin/sh
# A tilted slice through a raw 8-bit volume, as a PNG. The volume repeats beyond its edges.
#   examples/slice.sh volume.raw 64,64,64 slice.png
set -eu
[ $# -eq 3 ] || { echo "usage: $0 VOLUME.raw X,Y,Z OUT.png" >&2; exit 2; }
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

# One plane of 512 x 512 through the centre, and three times as wide as the volume.
spacing=$(awk "BEGIN { print 3 * ${2%%,*} / 512 }")
voxwarp resample "$1" "$folder/slice.nrrd" --raw-size "$2" --raw-type uint8 \
    --size 512,512,1 --spacing "$spacing" --rotate 10,0,20 --interp cubic --boundary wrap
voxwarp preview "$folder/slice.nrrd" "$3"
