#!/bin/sh
here=$(dirname "$0")
exec sh "$here/pytest" "numpy, scipy, tifffile, pandas" "$here/../python"
