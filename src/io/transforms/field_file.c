#include "io/transforms/field_file.h"

#include "core/grid.h"
#include "io/reader.h"
#include "io/transforms/format.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct vw_field_file {
    char *path;
    vw_reader *reader; /* NULL once the voxels are in memory */
    int64_t most_bytes;
    vw_image image;
    vw_source source;
    bool is_held;   /* `image` has its buffer */
    int64_t margin; /* voxels of 0 that `image` has on each side of the file's */
    /* If it converts, a voxel's vector is from_value(what is stored) + from_index(its index). */
    bool converts;
    vw_affine from_value, from_index;
    int64_t frame; /* the one of the reader's that is the field */
};

/* ---- Opening --------------------------------------------------------------------------------- */

vw_status vw_field_file_of_reader(vw_reader *reader, const vw_read_options *options,
                                  vw_field_file **field, vw_error *err)
{
    char *path = strdup(reader->path);
    *field = path ? malloc(sizeof **field) : NULL;
    if (*field) {
        **field = (vw_field_file){path, reader, options->max_field_bytes,
                                  .image.info = *vw_reader_info(reader)};
        return VW_OK;
    }
    const vw_status status = vw_name_file("", reader->path, vw_fail_memory(err), err);
    free(path);
    vw_reader_close(reader);
    return status;
}

vw_status vw_field_file_open(const char *path, const vw_read_options *options,
                             vw_field_file **field, vw_error *err)
{
    *field = NULL;
    vw_read_options ours = *options;
    ours.frames_as_components = true;
    vw_reader *reader;
    VW_TRY(vw_reader_open(path, &ours, &reader, err));
    reader->file.storage.ras_vectors = false;
    return vw_field_file_of_reader(reader, options, field, err);
}

void vw_field_file_close(vw_field_file *field)
{
    if (!field)
        return;
    if (field->image.buffer.memory == VW_MEMORY_HOST)
        vw_image_free(&field->image);
    vw_reader_close(field->reader);
    free(field->path);
    free(field);
}

const vw_reader *vw_field_file_reader(const vw_field_file *field)
{
    return field->reader;
}

vw_grid *vw_field_file_grid(vw_field_file *field)
{
    return &field->image.info.grid;
}

void vw_field_file_pad(vw_field_file *field, int margin)
{
    vw_grid *grid = &field->image.info.grid;
    double first[3];
    vw_grid_point(grid, (double[]){-margin, -margin, -margin}, first);
    memcpy(grid->origin, first, sizeof first);
    for (int a = 0; a < grid->ndim; a++)
        grid->size[a] += 2 * (int64_t)margin;
    field->margin += margin;
}

/* The same grid without its third axis, or with a default one. */
static vw_grid one_slice(const vw_grid *grid, int ndim)
{
    vw_grid slice = vw_grid_of_size(ndim, (int64_t[]){grid->size[0], grid->size[1], 1});
    slice.unit_mm = grid->unit_mm;
    for (int r = 0; r < 2; r++) {
        slice.spacing[r] = grid->spacing[r];
        slice.origin[r] = grid->origin[r];
        for (int c = 0; c < 2; c++)
            slice.direction[r][c] = grid->direction[r][c];
    }
    return slice;
}

vw_grid vw_grid_of_nifti_field(const vw_image_info *info)
{
    const int ndim = info->grid.ndim;
    const bool differs = (ndim == 2 && info->components == 3) ||
                         (ndim == 3 && info->components == 2 && info->grid.size[VW_Z] == 1);
    return differs ? one_slice(&info->grid, (int)info->components) : info->grid;
}

void vw_field_file_pick(vw_field_file *field, int64_t component)
{
    vw_reader_swap_frames_and_components(field->reader);
    field->image.info.components = vw_reader_info(field->reader)->components;
    field->image.info.frames = 1;
    field->frame = component;
}

/* ---- Vectors in another convention ----------------------------------------------------------- */

static vw_view view_of(const vw_image *image)
{
    return vw_view_of_part(&(vw_part){vw_box_of_image(&image->info), image->buffer}, &image->info);
}

static char *voxel_at(const vw_view *view, int64_t x, int64_t y, int64_t z)
{
    return vw_view_data(view) + x * view->stride[VW_X] + y * view->stride[VW_Y] +
           z * view->stride[VW_Z];
}

static void load_vector(const vw_view *view, const char *voxel, double vector[3])
{
    for (int c = 0; c < 3; c++, voxel += view->stride[VW_COMPONENT])
        vector[c] = c >= view->size[VW_COMPONENT] ? 0
                    : view->type == VW_FLOAT32    ? *(const float *)(const void *)voxel
                                                  : *(const double *)(const void *)voxel;
}

static void store_vector(const vw_view *view, char *voxel, const double vector[3])
{
    for (int c = 0; c < 3 && c < view->size[VW_COMPONENT]; c++) {
        void *value = voxel + c * view->stride[VW_COMPONENT];
        if (view->type == VW_FLOAT32)
            *(float *)value = (float)vector[c];
        else
            *(double *)value = vector[c];
    }
}

/* Converts in place the voxels of a view, of which the first has the index `start`. */
static void convert(const vw_field_file *field, const vw_view *view, const int64_t *start)
{
    for (int64_t z = 0; z < view->size[VW_Z]; z++) {
        for (int64_t y = 0; y < view->size[VW_Y]; y++) {
            double at_row[3] = {(double)start[VW_X], (double)(start[VW_Y] + y),
                                (double)(start[VW_Z] + z)};
            vw_affine_apply(&field->from_index, at_row, at_row);
            for (int64_t x = 0; x < view->size[VW_X]; x++) {
                double stored[3], vector[3];
                char *voxel = voxel_at(view, x, y, z);
                load_vector(view, voxel, stored);
                for (int r = 0; r < 3; r++) {
                    const double *row = field->from_value.matrix[r];
                    vector[r] = row[0] * stored[0] + row[1] * stored[1] + row[2] * stored[2] +
                                field->from_value.offset[r] + at_row[r] +
                                field->from_index.matrix[r][VW_X] * (double)x;
                }
                store_vector(view, voxel, vector);
            }
        }
    }
}

static vw_status read_frame(const vw_field_file *field, const vw_part *part, vw_error *err)
{
    vw_part stored = *part;
    stored.box.start[VW_FRAME] = field->frame;
    return vw_reader_read(field->reader, &stored, err);
}

static vw_status read_stored(const vw_field_file *field, const vw_part *part, vw_error *err)
{
    if (!field->margin)
        return read_frame(field, part, err);
    const vw_image_info *info = &field->image.info;
    const vw_view view = vw_view_of_part(part, info);
    vw_view zeros = {&(double){0}, .type = view.type};
    memcpy(zeros.size, view.size, sizeof zeros.size);
    vw_view_copy(&view, &zeros, 1);

    vw_box wanted = part->box;
    for (int a = 0; a < info->grid.ndim; a++)
        wanted.start[a] -= field->margin;
    const vw_box stored = vw_box_of_image(vw_reader_info(field->reader));
    vw_part inner = vw_part_with_strides(part, info);
    if (!vw_box_intersect(&wanted, &stored, &inner.box))
        return VW_OK;
    inner.buffer.offset += vw_view_crop(&view, &wanted, &inner.box).offset - view.offset;
    return read_frame(field, &inner, err);
}

static vw_status read_converted(void *context, const vw_part *part, vw_error *err)
{
    const vw_field_file *field = context;
    VW_TRY(read_stored(field, part, err));
    const vw_view view = vw_view_of_part(part, &field->image.info);
    if (field->converts)
        convert(field, &view, part->box.start);
    return VW_OK;
}

/* ---- Holding the voxels ---------------------------------------------------------------------- */

static vw_status check_vectors(const vw_field_file *field, int64_t *bytes, vw_error *err)
{
    const vw_image_info *info = &field->image.info;
    if (info->components != info->grid.ndim || info->frames != 1)
        return vw_fail(err, VW_EFORMAT,
                       "this is an image, but no field: that has a volume or a component for each "
                       "of its axes (here: axes %d, values in a voxel %" PRId64 ")",
                       info->grid.ndim, info->components * info->frames);
    if (field->converts && info->type != VW_FLOAT32 && info->type != VW_FLOAT64)
        return vw_fail(err, VW_EFORMAT, "this is an image of %s, but such a field holds floats",
                       vw_type_name(info->type));
    return vw_image_bytes(info, bytes, err);
}

static vw_status leave_in_file(vw_field_file *field, vw_error *err)
{
    VW_TRY(vw_reader_spool(field->reader, err));
    field->source.struct_size = sizeof field->source;
    vw_reader_source(field->reader, &field->source);
    if (field->converts || field->margin) {
        field->source.read = read_converted;
        field->source.context = field;
    }
    field->image.buffer = (vw_buffer){.memory = VW_MEMORY_SOURCE, .data = &field->source};
    return VW_OK;
}

static vw_status hold(vw_field_file *field, vw_error *err)
{
    const vw_image_info info = field->image.info;
    int64_t bytes;
    if (field->is_held)
        return VW_OK;
    field->is_held = true;
    VW_TRY(vw_name_file("", field->path, check_vectors(field, &bytes, err), err));
    if (field->most_bytes > 0 && bytes > field->most_bytes)
        return leave_in_file(field, err);
    VW_TRY(vw_name_file("", field->path, vw_image_alloc(&info, &field->image, err), err));
    const vw_part all = {vw_box_of_image(&info), field->image.buffer};
    VW_TRY(read_stored(field, &all, err));
    vw_reader_close(field->reader);
    field->reader = NULL;
    return VW_OK;
}

static void release(void *field)
{
    vw_field_file_close(field);
}

static vw_status append_held(vw_field_file *field, vw_field_options options,
                             vw_transform *transform, vw_error *err)
{
    if (field->converts && !field->reader) {
        const vw_view voxels = view_of(&field->image);
        convert(field, &voxels, (int64_t[3]){0});
    }
    options.struct_size = sizeof options;
    options.release = release;
    options.release_context = field;
    return vw_name_file("", field->path,
                        vw_transform_append_field(transform, &field->image, &options, err), err);
}

vw_status vw_field_file_append(vw_field_file *field, const vw_affine *from_value,
                               vw_field_options options, vw_transform *transform, vw_error *err)
{
    field->converts = from_value != NULL;
    if (from_value)
        field->from_value = *from_value;
    vw_status status = hold(field, err);
    if (status == VW_OK)
        status = append_held(field, options, transform, err);
    if (status != VW_OK)
        vw_field_file_close(field);
    return status;
}

/* ---- Positions ------------------------------------------------------------------------------- */

/* The sums of a least-squares fit of vectors to their indices. */
typedef struct moments {
    double count, index[3], vector[3], vector_squared[3];
    double index_index[3][3], vector_index[3][3];
} moments;

static void add_sample(moments *sums, const double index[3], const double vector[3])
{
    if (!isfinite(vector[0] + vector[1] + vector[2]))
        return;
    sums->count++;
    for (int r = 0; r < 3; r++) {
        sums->index[r] += index[r];
        sums->vector[r] += vector[r];
        sums->vector_squared[r] += vector[r] * vector[r];
        for (int c = 0; c < 3; c++) {
            sums->index_index[r][c] += index[r] * index[c];
            sums->vector_index[r][c] += vector[r] * index[c];
        }
    }
}

/* From an index to a vector. It is flat along an axis on which all samples have one index. */
static vw_affine best_fit(const moments *sums)
{
    vw_affine spread = {0}, cross = {0}, fit = {0};
    if (sums->count == 0)
        return fit;
    for (int r = 0; r < 3; r++) {
        for (int c = 0; c < 3; c++) {
            const double mean = sums->index[c] / sums->count;
            spread.matrix[r][c] = sums->index_index[r][c] - sums->index[r] * mean;
            cross.matrix[r][c] = sums->vector_index[r][c] - sums->vector[r] * mean;
        }
        if (spread.matrix[r][r] == 0)
            spread.matrix[r][r] = 1;
    }
    if (vw_affine_invert(&spread, &spread))
        fit = vw_affine_compose(&cross, &spread);
    double at_sum[3];
    vw_affine_apply(&fit, sums->index, at_sum);
    for (int r = 0; r < 3; r++)
        fit.offset[r] = (sums->vector[r] - at_sum[r]) / sums->count;
    return fit;
}

/* A lattice of the voxels is enough, since any matrix near the best one serves as well. */
static int64_t sampling_step(int64_t size)
{
    enum { SAMPLES_ALONG_AXIS = 24 };
    return vw_max(size / SAMPLES_ALONG_AXIS, 1);
}

/* Adds the displacements of plane `z` of the field, which is plane `z_in_view` of the view. */
static void sample_plane(const vw_field_file *field, const vw_view *view, int64_t z_in_view,
                         int64_t z, moments *sums)
{
    for (int64_t y = 0; y < view->size[VW_Y]; y += sampling_step(view->size[VW_Y])) {
        for (int64_t x = 0; x < view->size[VW_X]; x += sampling_step(view->size[VW_X])) {
            const double index[3] = {(double)x, (double)y, (double)z};
            double vector[3], rest[3];
            load_vector(view, voxel_at(view, x, y, z_in_view), vector);
            vw_affine_apply(&field->from_value, vector, vector);
            vw_affine_apply(&field->from_index, index, rest);
            add_sample(sums, index,
                       (double[]){vector[0] + rest[0], vector[1] + rest[1], vector[2] + rest[2]});
        }
    }
}

static vw_status sample_planes(const vw_field_file *field, moments *sums, vw_error *err)
{
    vw_box box = vw_box_of_image(&field->image.info);
    const int64_t depth = box.size[VW_Z];
    vw_image_info info = field->image.info;
    info.grid.size[VW_Z] = box.size[VW_Z] = 1;
    vw_image plane = {0};
    if (field->reader)
        VW_TRY(vw_name_file("", field->path, vw_image_alloc(&info, &plane, err), err));
    const vw_view view = view_of(field->reader ? &plane : &field->image);
    vw_status status = VW_OK;
    for (int64_t z = 0; z < depth && status == VW_OK; z += sampling_step(depth)) {
        box.start[VW_Z] = z;
        if (field->reader)
            status = read_stored(field, &(vw_part){box, plane.buffer}, err);
        if (status == VW_OK)
            sample_plane(field, &view, field->reader ? 0 : z, z, sums);
    }
    vw_image_free(&plane);
    return status;
}

vw_status vw_field_file_spread(vw_field_file *field, const vw_affine *from_index, double *spread,
                               vw_error *err)
{
    field->converts = true;
    field->from_value = vw_affine_identity();
    field->from_index = *from_index;
    moments sums = {0};
    VW_TRY(hold(field, err));
    VW_TRY(sample_planes(field, &sums, err));
    *spread = 0;
    for (int r = 0; r < 3 && sums.count > 0; r++) {
        const double mean = sums.vector[r] / sums.count;
        *spread += sqrt(fmax(sums.vector_squared[r] / sums.count - mean * mean, 0));
    }
    return VW_OK;
}

/* p -> a(p) + weight b(p). */
static vw_affine sum_of(const vw_affine *a, double weight, const vw_affine *b)
{
    vw_affine sum = *a;
    for (int r = 0; r < 3; r++) {
        sum.offset[r] += weight * b->offset[r];
        for (int c = 0; c < 3; c++)
            sum.matrix[r][c] += weight * b->matrix[r][c];
    }
    return sum;
}

static vw_status append_positions(vw_field_file *field, const vw_affine *from_point,
                                  vw_field_options options, vw_transform *transform, vw_error *err)
{
    VW_TRY(hold(field, err));
    const vw_grid grid = vw_grid_completed(&field->image.info.grid);
    const vw_affine identity = vw_affine_identity(), world = vw_grid_world_from_index(&grid);
    vw_affine index_from_world;
    VW_TRY(vw_name_file("", field->path, vw_invert_stated(&world, &index_from_world, err), err));

    /* At first the vectors are displacements, and then what their fit leaves of those. */
    const vw_affine less_point = sum_of(from_point, -1, &identity);
    field->from_index = vw_affine_compose(&less_point, &world);
    moments sums = {0};
    VW_TRY(sample_planes(field, &sums, err));
    const vw_affine fit = best_fit(&sums),
                    fit_in_world = vw_affine_compose(&fit, &index_from_world);
    field->from_index = sum_of(&field->from_index, -1, &fit);

    const vw_affine bulk = sum_of(&identity, 1, &fit_in_world);
    double rows[VW_MOST_ROW_VALUES];
    vw_rows_of_affine(grid.ndim, &bulk, rows);
    options.bulk = rows;
    return append_held(field, options, transform, err);
}

vw_status vw_field_file_append_positions(vw_field_file *field, const vw_affine *from_value,
                                         const vw_affine *from_point, vw_field_options options,
                                         vw_transform *transform, vw_error *err)
{
    field->converts = true;
    field->from_value = *from_value;
    const vw_status status =
        append_positions(field, from_point ? from_point : &(vw_affine){0}, options, transform, err);
    if (status != VW_OK)
        vw_field_file_close(field);
    return status;
}
