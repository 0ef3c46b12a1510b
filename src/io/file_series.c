#include "io/file_series.h"

#include "io/format.h"

#include <stdlib.h>

typedef struct file_series {
    vw_stream stream;
    vw_data_form form;
    int64_t file_bytes, count;
    vw_stream *file; /* the one that is open, or NULL */
    int64_t file_index, file_start;
    char *paths[];
} file_series;

static void close_file(vw_stream *stream)
{
    file_series *self = (file_series *)stream;
    vw_stream_close(self->file);
    self->file = NULL;
}

static vw_status open_file(file_series *self, int64_t index, vw_error *err)
{
    if (self->file && self->file_index == index)
        return VW_OK;
    close_file(&self->stream);
    vw_stream *file = NULL;
    const vw_status status =
        vw_open_values(self->paths[index], &self->form, self->file_bytes, &file, err);
    if (status != VW_OK) {
        vw_stream_close(file);
        return status;
    }
    self->file = file;
    self->file_index = index;
    self->file_start = file->position;
    return VW_OK;
}

static vw_status read_file(file_series *self, int64_t index, int64_t offset, char *bytes,
                           int64_t count, vw_error *err)
{
    VW_TRY(open_file(self, index, err));
    self->file->position = self->file_start + offset;
    VW_TRY(vw_stream_read(self->file, bytes, count, err));
    return offset + count == self->file_bytes ? vw_stream_verify(self->file, err) : VW_OK;
}

static vw_status make_bytes(vw_stream *stream, char *bytes, int64_t count, int64_t *done,
                            vw_error *err)
{
    file_series *self = (file_series *)stream;
    const int64_t index = stream->made / self->file_bytes, offset = stream->made % self->file_bytes;
    *done = index < self->count ? vw_min(count, self->file_bytes - offset) : 0;
    if (*done == 0)
        return VW_OK;
    return vw_blame("data file ", self->paths[index],
                    read_file(self, index, offset, bytes, *done, err), err);
}

static void release(vw_stream *stream)
{
    file_series *self = (file_series *)stream;
    close_file(stream);
    for (int64_t i = 0; i < self->count; i++)
        free(self->paths[i]);
}

vw_status vw_series_start(const vw_data_form *form, int64_t count, int64_t bytes,
                          vw_stream **series, vw_error *err)
{
    static const vw_stream_kind kind = {make_bytes, close_file, release, .expansion = 1};
    file_series *self = calloc(1, sizeof *self + (size_t)count * sizeof *self->paths);
    if (!self)
        return vw_fail_memory(err);
    self->stream.kind = &kind;
    self->stream.length = self->stream.most_bytes = count * bytes;
    self->form = *form;
    self->file_bytes = bytes;
    *series = &self->stream;
    return VW_OK;
}

vw_status vw_series_add(vw_stream *series, char *path, vw_error *err)
{
    file_series *self = (file_series *)series;
    self->paths[self->count++] = path;
    VW_TRY(vw_blame("data file ", path, open_file(self, self->count - 1, err), err));
    if (self->file->length < 0)
        series->length = -1;
    return VW_OK;
}
