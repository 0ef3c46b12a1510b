/* Choosing the device for a run, and opening its back end. */
#ifndef VW_RUN_CHOOSE_H
#define VW_RUN_CHOOSE_H

#include "gpu/backend.h"

typedef struct vw_device_name {
    enum { VW_DEVICE_AUTO, VW_DEVICE_CPU, VW_DEVICE_REFERENCE, VW_DEVICE_GPU } kind;
    const vw_driver *driver;
    int index; /* -1 if none was given */
    const char *text;
} vw_device_name;

/* NULL stands for $VOXWARP_DEVICE, and without that for "auto". */
vw_status vw_device_parse(const char *text, vw_device_name *name, vw_error *err);

/* Starts a GPU that was asked for by name, and puts that name in any error. */
vw_status vw_device_start(const vw_device_name *name, vw_gpu **gpu, vw_error *err);

typedef struct vw_request {
    const vw_plan *plan;
    vw_box box; /* of the output */
    const char *device;
    int threads;
    int64_t repeats;
    bool reads_sources; /* the run can fetch auxiliary inputs that are streamed */
    bool lacks_input;   /* the box is all fill, so the caller gave none */
    bool spares_gpus;   /* the cap on memory has no room for a driver */
    vw_gpu *holder;     /* the GPU that holds some of the buffers, or NULL */
    vw_resident resident;
} vw_request;

typedef struct vw_choice {
    vw_backend *backend;
    bool may_fall_back; /* "auto" chose a GPU for host memory */
    char note[256];     /* why "auto" passed over a GPU */
} vw_choice;

vw_status vw_device_choose(const vw_request *request, vw_choice *choice, vw_error *err);

#endif
