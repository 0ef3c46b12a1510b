/* What the machine offers this process: cores, memory and a clock. */
#ifndef VW_CORE_SYSTEM_H
#define VW_CORE_SYSTEM_H

#include <voxwarp/voxwarp.h>

enum { VW_CACHE_LINE = 64 };

/* The cores that this process may use, by its affinity and its cgroup's quota. */
int vw_core_count(void);

/* Bytes of physical memory, or the cgroup's limit if that is lower. */
int64_t vw_memory_size(void);

/* The same, or what `ulimit -v` and `ulimit -d` still leave if that is lower. */
int64_t vw_memory_within_reach(void);

/* Bytes that the process has resident, or 0 if the system does not tell. */
int64_t vw_resident_bytes(void);

/* The tightest limits of the cgroups that a file such as /proc/self/cgroup lists under `root`. */
typedef struct vw_allowance {
    int cores;
    int64_t bytes;
} vw_allowance;
vw_allowance vw_cgroup_allowance(const char *membership, const char *root);

/* Uninitialised memory on a cache line (on huge pages, if large) to release with free, or NULL. */
void *vw_alloc(int64_t bytes);

/* Memory that is kept from one tile to the next. Release `data` with free. */
typedef struct vw_reusable {
    char *data;
    int64_t bytes;
} vw_reusable;

/* Grows the memory to at least `bytes`. Growing loses its contents. */
vw_status vw_reserve(vw_reusable *memory, int64_t bytes, vw_error *err);

/* Seconds since some fixed moment. */
double vw_seconds(void);

/* A byte count for people: vw_bytes_text(n).text is "1.5 GiB". */
typedef struct vw_short_text {
    char text[24];
} vw_short_text;
vw_short_text vw_bytes_text(double bytes);

#endif
