#!/bin/sh
# The CUDA back end and the .cu files against tests/emulator. No GPU takes part.
export LD_LIBRARY_PATH="$PWD/tests/emulator${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
exec sh "$(dirname "$0")/suites-on-cpu.sh" --backend cuda
