#!/bin/sh
# Further arguments go to the suites' program. Status 77 is Automake's "skipped".
if [ ! -x tests/suites ]; then
    echo "skipped: configure found no Check library (Debian: check)"
    exit 77
fi
exec tests/suites "$@"
