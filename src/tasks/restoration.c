#include "tasks/restoration.h"

#ifdef BESAG_CUDA
#include "cuda/cuda.h"
#endif

const char *const boundary_names[] = {"unknown", "circular", NULL};

backend restoration_backend(besag_context *context, besag_type precision) {
    backend space = backend_on_cpu(context, precision);
    if (context->device == BESAG_DEVICE_CUDA) {
#ifdef BESAG_CUDA
        space = backend_on_cuda(context, precision);
#else
        space.memory.status = fail(context, BESAG_INVALID,
                                   "device is cuda, but besag was built without -DBESAG_CUDA=ON");
#endif
    }
    return space;
}
