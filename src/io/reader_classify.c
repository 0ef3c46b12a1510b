/* Classifying a reader's values without using them up. It is apart from reader.c because it calls
 * the engine, which the fuzz targets do not link. */
#include "io/reader.h"

typedef struct classification {
    vw_reader *reader;
    vw_status of_reading; /* the last read's status; its error already names the file */
} classification;

static vw_status read_box(void *context, const vw_part *part, vw_error *err)
{
    classification *self = context;
    return self->of_reading = vw_reader_read(self->reader, part, err);
}

vw_status vw_reader_value_kind(vw_reader *reader, vw_value_kind *kind, vw_error *err)
{
    if (!reader || !kind)
        return vw_fail(err, VW_EINVAL, "the reader or the kind is NULL");
    classification self = {reader, VW_OK};
    vw_source source = {.struct_size = sizeof source};
    vw_reader_source(reader, &source);
    source.read = read_box;
    source.context = &self;
    source.rewinds = true;
    const vw_image image = {reader->info, {.memory = VW_MEMORY_SOURCE, .data = &source}};
    const bool had_read = reader->has_read;
    reader->is_classifying = true;
    const vw_status status = vw_classify_values(&image, reader->file.metadata.values, kind, err);
    reader->is_classifying = false;
    reader->has_read = had_read;
    return self.of_reading == VW_OK ? vw_name_file("", reader->path, status, err) : status;
}
