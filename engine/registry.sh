#!/bin/sh
# usage: registry.sh HEADER TYPE PREFIX LIST FILE...
# Prints LIST: every `const TYPE PREFIX... =` that the C files define, sorted by name, then NULL.
set -eu
header=$1 type=$2 prefix=$3 list=$4
shift 4
names=$(sed -n "s/^const $type \\(${prefix}[a-z0-9_]*\\) =.*/\\1/p" "$@" | LC_ALL=C sort)
echo "#include \"$header\""
for name in $names; do echo "extern const $type $name;"; done
echo "const $type *const ${list}[] = {"
for name in $names; do echo "    &$name,"; done
echo '    0};'
