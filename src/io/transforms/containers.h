/* The three containers of ITK's transforms. Each is recognised by a file's first bytes and read
 * into entries, which must be freed even after a failure. Two can print an entry of doubles. */
#ifndef VW_IO_TRANSFORMS_CONTAINERS_H
#define VW_IO_TRANSFORMS_CONTAINERS_H

#include "io/transforms/entries.h"

bool vw_is_itk_text(const char *head, int64_t count);
vw_status vw_itk_text_read(vw_stream *stream, vw_entries *entries, vw_error *err);
void vw_itk_text_print(const vw_entry *entry, vw_text *text);

bool vw_is_matlab(const char *head, int64_t count);
vw_status vw_matlab_read(vw_stream *stream, vw_entries *entries, vw_error *err);
void vw_matlab_print(const vw_entry *entry, vw_text *bytes);

/* The library opens the file a second time, so the stream must be a plain file's. */
bool vw_is_hdf5(const char *head, int64_t count);
vw_status vw_hdf5_read(const char *path, vw_stream *stream, vw_entries *entries, vw_error *err);

#endif
