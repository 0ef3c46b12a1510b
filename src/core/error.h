/* Reporting failures, and reading the caller's option structs. */
#ifndef VW_CORE_ERROR_H
#define VW_CORE_ERROR_H

#include <voxwarp/voxwarp.h>

#define VW_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Fills `err`, if there is one, with a one-line message. */
void vw_error_set(vw_error *err, vw_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Describes a failure and yields its status. A macro, so that analysers see that it is no VW_OK. */
#define vw_fail(err, status, ...) (vw_error_set(err, status, __VA_ARGS__), (status))

/* Returns a failed status to the caller. For functions with nothing to clean up. */
#define VW_TRY(call)                     \
    do {                                 \
        const vw_status tried_ = (call); \
        if (tried_ != VW_OK)             \
            return tried_;               \
    } while (0)

/* Fails unless `value` is from 0 to `last`, the end of the enumeration called `name`. */
#define vw_check_enum(value, last, name, err) \
    ((unsigned)(value) <= (last) ? VW_OK      \
                                 : vw_fail(err, VW_EINVAL, "%d is not a " name, (int)(value)))

#define vw_fail_newer_option(err, struct_name) \
    vw_fail(err, VW_EINVAL, "%s sets an option that this older voxwarp lacks", struct_name)

/* Copies a struct that starts with its own size (or NULL) into this build's version of it. Fields
 * that the caller's lacks become zero; fields that this build lacks must be zero. */
vw_status vw_options_read(void *ours, size_t our_size, const void *theirs, const char *name,
                          vw_error *err);

/* Copies a struct that the library has filled to the caller's, as far as that reaches. */
void vw_options_write(void *theirs, const void *ours, size_t our_size);

#endif
