#!/bin/sh
# Skipped, never passed, where there is no GPU.
exec sh "$(dirname "$0")/suites-on-cpu.sh" --backend cuda
