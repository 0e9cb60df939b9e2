/* A turn's copies between pinned host memory and the device. They stay outside the recorded graph,
 * so that a short batch or a slab's halo moves no more than it must. */
#ifndef GP_CUDA_TRANSFER_H
#define GP_CUDA_TRANSFER_H

#include "engine/cuda/device.h"
#include "engine/plan/call.h"
#include "engine/stream/backend.h"

typedef struct {
    gp_device *device;
    CUstream stream;
    gp_memory memory;
    const gp_slot *slot;
} gp_transfer;

/* All only enqueue. A table's records can follow only once its gp_portion has arrived. */
bool gp_upload_descriptor(const gp_transfer *transfer, gp_error *error);
bool gp_upload_planes(const gp_transfer *transfer, gp_error *error);
bool gp_download_outputs(const gp_transfer *transfer, gp_error *error);
bool gp_download_page(const gp_transfer *transfer, int action, gp_error *error);
bool gp_download_records(const gp_transfer *transfer, int action, gp_error *error);

#endif
