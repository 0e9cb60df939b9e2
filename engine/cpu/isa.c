#include "engine/cpu/cpu.h"

#include <stdlib.h>
#include <string.h>

const char *const gp_isa_names[GP_ISA_COUNT] = {"base", "avx2", "avx512"};

gp_isa gp_isa_best(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return GP_ISA_BASE;
    bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return wide ? GP_ISA_AVX512 : GP_ISA_AVX2;
#else
    return GP_ISA_BASE;
#endif
}

bool gp_isa_choose(gp_isa *isa, gp_error *error) {
    const char *name = getenv("GPIPE_ISA");
    gp_isa best = *isa = gp_isa_best();
    if (!name || !*name)
        return true;
    for (*isa = GP_ISA_BASE; *isa <= best; ++*isa)
        if (strcmp(name, gp_isa_names[*isa]) == 0)
            return true;
    return gp_fail(error, GP_INVALID,
                   "GPIPE_ISA is '%s'; of base, avx2 and avx512 this processor has up to %s", name,
                   gp_isa_names[best]);
}
