#!/bin/sh
# Prints the C file that holds each of the given files as a string: page.css becomes gp_page_css.
set -eu
for file in "$@"; do
    echo "const char gp_$(basename "$file" | tr . _)[] ="
    sed 's/[\\"?]/\\&/g; s/.*/    "&\\n"/' "$file"
    echo '    ;'
done
