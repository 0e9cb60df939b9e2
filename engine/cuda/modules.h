/* The compiled kernels, one module for each .cu file, embedded by the build. */
#ifndef GP_CUDA_MODULES_H
#define GP_CUDA_MODULES_H

typedef struct {
    const char *name;
    const unsigned char *fatbin;
} gp_module;

extern const gp_module gp_modules[];
extern const int gp_module_count;

#endif
