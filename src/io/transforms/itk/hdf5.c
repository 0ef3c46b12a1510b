/* ITK's transforms in HDF5 (.h5): the groups /TransformGroup/0, /1, ..., each with a type and,
 * unless that is a composite, two arrays of parameters. */
#include "io/transforms/itk/itk.h"

#include <string.h>

bool vw_is_hdf5(const char *head, int64_t count)
{
    return count >= 8 && memcmp(head, "\x89HDF\r\n\x1a\n", 8) == 0;
}

#ifdef VW_HDF5_VERSION

#include "core/view.h"
#include "io/transforms/itk/hdf5_heap.h"
#include "io/transforms/itk/hdf5_library.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct open_file {
    const vw_hdf5 *h5;
    vw_stream *stream; /* the same file */
    hid_t held[16];    /* what is open, oldest first */
    int held_count;
} open_file;

/* Keeps a new identifier, to be closed later. One that tells of a failure fails what it is given
 * to, so it need not be checked at once. */
static hid_t hold(open_file *file, hid_t id)
{
    if (id >= 0)
        file->held[file->held_count++] = id;
    return id;
}

static void close_down_to(open_file *file, int held_count)
{
    while (file->held_count > held_count)
        file->h5->H5Idec_ref(file->held[--file->held_count]);
}

static vw_status fail_damaged(const char *part, vw_error *err)
{
    return vw_fail(err, VW_EFORMAT,
                   "the HDF5 file is truncated or damaged: %s cannot be read; copy or download it "
                   "again",
                   part);
}

typedef struct dataset {
    hid_t id, type;
    H5T_class_t type_class;
    size_t value_bytes;
    int64_t count;
} dataset;

static dataset open_dataset(open_file *file, hid_t group, const char *name)
{
    const vw_hdf5 *h5 = file->h5;
    const hid_t id = hold(file, h5->H5Dopen2(group, name, H5P_DEFAULT));
    const hid_t type = hold(file, h5->H5Dget_type(id)), space = hold(file, h5->H5Dget_space(id));
    return (dataset){id, type, h5->H5Tget_class(type), h5->H5Tget_size(type),
                     h5->H5Sget_simple_extent_npoints(space)};
}

/* `text` starts zeroed. */
static bool read_string(const open_file *file, const dataset *set, char *text, size_t capacity)
{
    const vw_hdf5 *h5 = file->h5;
    if (set->type_class != H5T_STRING || set->count != 1)
        return false;
    if (h5->H5Tis_variable_str(set->type) == 0)
        return set->value_bytes < capacity &&
               h5->H5Dread(set->id, set->type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text) >= 0;
    const haddr_t offset = h5->H5Dget_offset(set->id);
    if (offset != HADDR_UNDEF)
        return vw_hdf5_heap_string(file->stream, offset, text, capacity);
    char *found = NULL; /* only a file that was repacked comes here */
    if (h5->H5Dread(set->id, set->type, H5S_ALL, H5S_ALL, H5P_DEFAULT, &found) < 0 || !found)
        return false;
    snprintf(text, capacity, "%s", found);
    h5->H5free_memory(found);
    return true;
}

/* Older versions of ITK misspelt the name. If neither is there, `numbers` stays empty. */
static vw_status read_numbers(open_file *file, hid_t group, const char *name, const char *misspelt,
                              vw_numbers *numbers, vw_error *err)
{
    const vw_hdf5 *h5 = file->h5;
    if (h5->H5Lexists(group, name, H5P_DEFAULT) == 0)
        name = misspelt;
    if (h5->H5Lexists(group, name, H5P_DEFAULT) == 0)
        return VW_OK;
    const dataset set = open_dataset(file, group, name);
    if ((set.type_class != H5T_FLOAT && set.type_class != H5T_INTEGER) || set.value_bytes > 8)
        return fail_damaged(name, err);
    const bool is_single = set.type_class == H5T_FLOAT && set.value_bytes == sizeof(float);
    const int64_t stored = vw_min((int64_t)h5->H5Dget_storage_size(set.id), file->stream->length);
    VW_TRY(vw_numbers_alloc(numbers, is_single ? VW_FLOAT32 : VW_FLOAT64, set.count,
                            vw_max(stored, 0) * VW_BEST_DEFLATE_RATIO, err));
    const hid_t type = is_single ? *h5->H5T_NATIVE_FLOAT_g : *h5->H5T_NATIVE_DOUBLE_g;
    if (h5->H5Dread(set.id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers->values) < 0)
        return fail_damaged(name, err);
    return VW_OK;
}

static vw_status read_entry(open_file *file, hid_t list, vw_entries *entries, vw_error *err)
{
    char index[24], type_name[VW_LONGEST_TYPE_NAME + 1] = {0};
    snprintf(index, sizeof index, "%" PRId64, entries->count);
    const hid_t group = hold(file, file->h5->H5Gopen2(list, index, H5P_DEFAULT));
    const dataset type = open_dataset(file, group, "TransformType");
    if (!read_string(file, &type, type_name, sizeof type_name))
        return fail_damaged("a TransformType", err);
    vw_entry *entry;
    VW_TRY(vw_entries_add(entries, type_name, "transform", entries->count, &entry, err));
    VW_TRY(read_numbers(file, group, "TransformFixedParameters", "TranformFixedParameters",
                        &entry->fixed, err));
    return read_numbers(file, group, "TransformParameters", "TranformParameters",
                        &entry->parameters, err);
}

static vw_status read_entries(open_file *file, const char *path, vw_entries *entries, vw_error *err)
{
    enum { READ_ONLY = 0 }; /* the header's name for it is a call into the library */
    const vw_hdf5 *h5 = file->h5;
    const hid_t root = hold(file, h5->H5Fopen(path, READ_ONLY, H5P_DEFAULT));
    if (root < 0)
        return vw_fail(err, VW_EFORMAT,
                       "the HDF5 file is truncated or damaged, or is locked by a program that "
                       "writes it; copy or download it again");
    if (h5->H5Lexists(root, "TransformGroup", H5P_DEFAULT) == 0)
        return vw_fail(err, VW_EFORMAT,
                       "this HDF5 file holds no ITK transform: it has no /TransformGroup; convert "
                       "an X5 or MINC transform to ITK's format first");
    const hid_t list = hold(file, h5->H5Gopen2(root, "TransformGroup", H5P_DEFAULT));
    H5G_info_t about;
    if (h5->H5Gget_info(list, &about) < 0)
        return fail_damaged("its list of transforms", err);
    const int held_count = file->held_count;
    for (hsize_t i = 0; i < about.nlinks; i++) {
        VW_TRY(read_entry(file, list, entries, err));
        close_down_to(file, held_count);
    }
    return VW_OK;
}

vw_status vw_hdf5_read(const char *path, vw_stream *stream, vw_entries *entries, vw_error *err)
{
    open_file file = {.stream = stream};
    VW_TRY(vw_hdf5_enter(&file.h5, err));
    const vw_status status = read_entries(&file, path, entries, err);
    close_down_to(&file, 0);
    vw_hdf5_leave();
    return status;
}

#else

vw_status vw_hdf5_read(const char *path, vw_stream *stream, vw_entries *entries, vw_error *err)
{
    (void)path, (void)stream, (void)entries;
    return vw_fail(err, VW_EFORMAT,
                   "this voxwarp was built without HDF5, so it cannot read .h5; install "
                   "libhdf5-dev and build it again, or save the transform as .tfm");
}

#endif
