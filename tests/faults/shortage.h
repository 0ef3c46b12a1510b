/* libstarved is both libraries, linked so that each request for a resource is put to `refused`
 * first, and so that what they hold is counted. */
#ifndef VW_TESTS_FAULTS_SHORTAGE_H
#define VW_TESTS_FAULTS_SHORTAGE_H

#include <voxwarp/voxwarp.h>

typedef enum resource {
    MEMORY = 1,
    THREADS = 2,
    DEVICE = 4, /* anything on a GPU */
    SPACE = 8,  /* on a disk */
    RENAMING = 16,
    REMOVING = 32
} resource;

typedef struct shortage {
    unsigned of; /* resources */
    /* The request that it starts with: by its number from 1, or by its place. With neither, the
     * first one whose place has never been struck. A place is a chain of calls, and whether that is
     * taken for the first time, the second, or a later one. */
    int64_t request;
    uint64_t place;
    bool lasts; /* all later requests are refused too */
    int signal; /* is raised instead of refusing */
} shortage;

/* A program that knows nothing of this gets one from the environment: "OF REQUEST LASTS" in
 * $SHORTAGE. On its exit, the file $SHORTAGE_LOG then has 1 if that struck, else 0, and
 * `count_held`. */
VW_API void shortage_begin(const shortage *wanted);

/* Returns the place where it struck, or 0 if it did not. */
VW_API uint64_t shortage_end(void);

/* Blocks of memory, and objects on GPUs. */
VW_API int64_t count_held(void);

/* Copies to or from a GPU that have no event after them, and that nobody has waited for. */
VW_API int count_stray_copies(void);

/* Has "auto" take an OpenCL device that is a CPU for a GPU. Call it before any other. */
VW_API void pass_cpus_off_as_gpus(void);

/* The operation, from 0, of the first job that vw_check makes of a seed. -1 if that is slow. */
VW_API int operation_of_small_job(uint64_t seed);

typedef enum disk_kind {
    AS_IT_IS,
    LIKE_NFS, /* no nameless files, and no exchange of names */
    LIKE_FAT  /* nor any links */
} disk_kind;
VW_API void imitate_disk(disk_kind kind);

/* For the wrappers. */
bool refused(resource wanted);
void note_held(int change);

/* Declares the function `name`, and what the linker calls in its stead. */
#define WRAPPED(name) VW_API __typeof__(name) __real_##name, __wrap_##name

#endif
