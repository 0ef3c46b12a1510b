/* Strings of variable length in an HDF5 file. The library trusts the heap that holds them, so one
 * wrong byte there makes it crash or loop without end. This reads the heap with care instead. */
#ifndef VW_IO_TRANSFORMS_ITK_HDF5_HEAP_H
#define VW_IO_TRANSFORMS_ITK_HDF5_HEAP_H

#include "io/stream/stream.h"

/* Follows the reference that a dataset stores at `offset`, in a file with the usual 64-bit
 * addresses. Returns false if the file is damaged, or if the string and its NUL exceed `capacity`.
 */
bool vw_hdf5_heap_string(vw_stream *stream, uint64_t offset, char *text, size_t capacity);

#endif
