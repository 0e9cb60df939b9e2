#!/bin/sh
here=$(dirname "$0")
exec sh "$here/pytest" "numpy, tifffile, PIL" "$here/../cli"
