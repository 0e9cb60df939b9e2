#!/bin/sh
# Prints the registry: every node type that the given C files define, sorted by name.
set -eu
types=$(sed -n 's/^const gp_node_type \(gp_node_[a-z0-9_]*\) =.*/\1/p' "$@" | LC_ALL=C sort)
echo '#include "engine/graph/node.h"'
for type in $types; do echo "extern const gp_node_type $type;"; done
echo 'const gp_node_type *const gp_node_types[] = {'
for type in $types; do echo "    &$type,"; done
echo '    0};'
