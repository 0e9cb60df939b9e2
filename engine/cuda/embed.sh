#!/bin/sh
# Prints the C file that embeds the given fatbins. The assembler reads them itself, which is far
# quicker than compiling megabytes of array.
set -eu
echo '#include "engine/cuda/modules.h"'
for file in "$@"; do
    name=gp_fatbin_$(basename "$file" .fatbin)
    printf '__asm__(".pushsection .rodata; .balign 16; %s: .incbin \\"%s\\"; .popsection");\n' \
        "$name" "$file"
    echo "extern const unsigned char ${name}[] __attribute__((visibility(\"hidden\")));"
done
echo 'const gp_module gp_modules[] = {'
for file in "$@"; do
    name=$(basename "$file" .fatbin)
    echo "    {\"$name\", gp_fatbin_$name},"
done
echo '};'
echo "const int gp_module_count = $#;"
