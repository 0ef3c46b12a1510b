/* The HDF5 library, loaded when a file first needs it. Linking it would slow the start of every
 * command, since it brings dozens of others along, and would keep a wheel from loading without it.
 * What is used here has been the same since version 1.10. */
#ifndef VW_IO_TRANSFORMS_ITK_HDF5_LIBRARY_H
#define VW_IO_TRANSFORMS_ITK_HDF5_LIBRARY_H

#include "core/error.h"

#include <hdf5.h>

/* clang-format off */
#define VW_HDF5_SYMBOLS(apply) \
    apply(H5open) apply(H5dont_atexit) apply(H5free_memory) \
    apply(H5Eget_auto2) apply(H5Eset_auto2) \
    apply(H5Fopen) apply(H5Gopen2) apply(H5Gget_info) apply(H5Lexists) apply(H5Idec_ref) \
    apply(H5Dopen2) apply(H5Dget_space) apply(H5Dget_type) apply(H5Dread) \
    apply(H5Dget_offset) apply(H5Dget_storage_size) apply(H5Sget_simple_extent_npoints) \
    apply(H5Tget_class) apply(H5Tget_size) apply(H5Tis_variable_str) \
    apply(H5T_NATIVE_FLOAT_g) apply(H5T_NATIVE_DOUBLE_g)
/* clang-format on */

#define VW_HDF5_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */

typedef struct vw_hdf5 {
    VW_HDF5_SYMBOLS(VW_HDF5_MEMBER)
} vw_hdf5;

/* Gives this thread the library, which few builds make safe for more than one, and keeps it from
 * printing. Unless that fails, call vw_hdf5_leave. */
vw_status vw_hdf5_enter(const vw_hdf5 **hdf5, vw_error *err);
void vw_hdf5_leave(void);

#endif
