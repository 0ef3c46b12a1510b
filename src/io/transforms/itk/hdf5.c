/* ITK's transforms in HDF5 (.h5): the groups /TransformGroup/0, /1, ..., each with a type and,
 * unless that is a composite, two arrays of parameters. */
#include "io/transforms/itk/itk.h"

#include <string.h>

static bool recognises(const char *head, int64_t count)
{
    return count >= 8 && memcmp(head, "\x89HDF\r\n\x1a\n", 8) == 0;
}

#ifdef VW_HDF5_VERSION

#include "core/symbols.h"
#include "core/view.h"
#include "io/transforms/itk/hdf5_heap.h"

#include <hdf5.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- The library ----------------------------------------------------------------------------- */

/* A shared library is loaded when a file first needs it. Linking it would slow the start of every
 * command, since it brings dozens of others along. These symbols have been the same since 1.10. */
/* clang-format off */
#define HDF5_SYMBOLS(apply) \
    apply(H5open) apply(H5dont_atexit) apply(H5free_memory) \
    apply(H5Eget_auto2) apply(H5Eset_auto2) apply(H5Eclear2) \
    apply(H5Fopen) apply(H5Gopen2) apply(H5Gget_info) apply(H5Lexists) apply(H5Idec_ref) \
    apply(H5Dopen2) apply(H5Dget_space) apply(H5Dget_type) apply(H5Dread) \
    apply(H5Dget_offset) apply(H5Dget_storage_size) apply(H5Sget_simple_extent_npoints) \
    apply(H5Tget_class) apply(H5Tget_size) apply(H5Tis_variable_str) \
    apply(H5T_NATIVE_FLOAT_g) apply(H5T_NATIVE_DOUBLE_g)
/* clang-format on */

#define HDF5_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */

static struct hdf5_symbols {
    HDF5_SYMBOLS(HDF5_MEMBER)
} h5;

/* Few builds of the library are safe for several threads. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static void guard_forks(void)
{
    pthread_atfork(lock, unlock, unlock);
}

#ifdef VW_HDF5_PATH

#define HDF5_SYMBOL(name) {#name, &h5.name},

static vw_status find_symbols(bool *is_shared_with_program, vw_error *err)
{
    static const vw_symbol symbols[] = {HDF5_SYMBOLS(HDF5_SYMBOL)};
    const char *chosen = getenv("VOXWARP_HDF5_LIBRARY");
    const char *path = chosen && *chosen ? chosen : VW_HDF5_PATH;
    *is_shared_with_program = dlopen(path, RTLD_LAZY | RTLD_NOLOAD) != NULL;
    void *library = dlopen(path, RTLD_LAZY);
    if (!library || vw_load_symbols(library, symbols, VW_COUNT(symbols)))
        return vw_fail(err, VW_EFORMAT,
                       "reading .h5 needs the HDF5 library, which cannot be loaded; install "
                       "libhdf5-dev (hdf5 in conda and Fedora), or give the path of libhdf5.so in "
                       "VOXWARP_HDF5_LIBRARY");
    return VW_OK;
}

#else

#define HDF5_ADDRESS(name) &(name),

/* The library's archive is linked in. */
static vw_status find_symbols(bool *is_shared_with_program, vw_error *err)
{
    (void)err;
    *is_shared_with_program = false;
    h5 = (struct hdf5_symbols){HDF5_SYMBOLS(HDF5_ADDRESS)};
    return VW_OK;
}

#endif

static vw_status load_library(vw_error *err)
{
    static bool is_loaded;
    if (is_loaded)
        return VW_OK;
    bool is_shared_with_program;
    VW_TRY(find_symbols(&is_shared_with_program, err));
    if (!is_shared_with_program) /* its exit handler prints what a damaged file made it leak */
        h5.H5dont_atexit();
    is_loaded = h5.H5open() >= 0;
    return is_loaded ? VW_OK : vw_fail(err, VW_EIO, "the HDF5 library failed to start");
}

/* ---- The file -------------------------------------------------------------------------------- */

typedef struct open_file {
    vw_stream *stream; /* the same file, for reading its heap */
    hid_t held[16];    /* the open identifiers, oldest first */
    int held_count;
} open_file;

/* Keeps a new identifier, to be closed later. A negative one makes any call fail that it is passed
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
        h5.H5Idec_ref(file->held[--file->held_count]);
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
    const hid_t id = hold(file, h5.H5Dopen2(group, name, H5P_DEFAULT));
    const hid_t type = hold(file, h5.H5Dget_type(id)), space = hold(file, h5.H5Dget_space(id));
    return (dataset){id, type, h5.H5Tget_class(type), h5.H5Tget_size(type),
                     h5.H5Sget_simple_extent_npoints(space)};
}

/* `text` starts zeroed. */
static bool read_string(const open_file *file, const dataset *set, char *text, size_t capacity)
{
    if (set->type_class != H5T_STRING || set->count != 1)
        return false;
    if (h5.H5Tis_variable_str(set->type) == 0)
        return set->value_bytes < capacity &&
               h5.H5Dread(set->id, set->type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text) >= 0;
    const haddr_t offset = h5.H5Dget_offset(set->id);
    if (offset != HADDR_UNDEF)
        return vw_hdf5_heap_string(file->stream, offset, text, capacity);
    char *found = NULL; /* only a file that was repacked comes here */
    if (h5.H5Dread(set->id, set->type, H5S_ALL, H5S_ALL, H5P_DEFAULT, &found) < 0 || !found)
        return false;
    snprintf(text, capacity, "%s", found);
    h5.H5free_memory(found);
    return true;
}

/* Older versions of ITK misspelt the name. If neither is there, `numbers` stays empty. */
static vw_status read_numbers(open_file *file, hid_t group, const char *name, const char *misspelt,
                              vw_numbers *numbers, vw_error *err)
{
    if (h5.H5Lexists(group, name, H5P_DEFAULT) == 0)
        name = misspelt;
    if (h5.H5Lexists(group, name, H5P_DEFAULT) == 0)
        return VW_OK;
    const dataset set = open_dataset(file, group, name);
    if ((set.type_class != H5T_FLOAT && set.type_class != H5T_INTEGER) || set.value_bytes > 8)
        return fail_damaged(name, err);
    const bool is_single = set.type_class == H5T_FLOAT && set.value_bytes == sizeof(float);
    const int64_t stored = vw_min((int64_t)h5.H5Dget_storage_size(set.id), file->stream->length);
    VW_TRY(vw_numbers_alloc(numbers, is_single ? VW_FLOAT32 : VW_FLOAT64, set.count,
                            vw_max(stored, 0) * VW_BEST_DEFLATE_RATIO, err));
    const hid_t type = is_single ? *h5.H5T_NATIVE_FLOAT_g : *h5.H5T_NATIVE_DOUBLE_g;
    if (h5.H5Dread(set.id, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers->values) < 0)
        return fail_damaged(name, err);
    return VW_OK;
}

static vw_status read_entry(open_file *file, hid_t list, vw_entries *entries, vw_error *err)
{
    char index[24], type_name[VW_LONGEST_TYPE_NAME + 1] = {0};
    snprintf(index, sizeof index, "%" PRId64, entries->count);
    const hid_t group = hold(file, h5.H5Gopen2(list, index, H5P_DEFAULT));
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
    enum { READ_ONLY = 0 }; /* H5F_ACC_RDONLY would call into the library */
    const hid_t root = hold(file, h5.H5Fopen(path, READ_ONLY, H5P_DEFAULT));
    if (root < 0)
        return vw_fail(err, VW_EFORMAT,
                       "the HDF5 file is truncated or damaged, or is locked by a program that "
                       "writes it; copy or download it again");
    if (h5.H5Lexists(root, "TransformGroup", H5P_DEFAULT) == 0)
        return vw_fail(err, VW_EFORMAT,
                       "this HDF5 file holds no ITK transform: it has no /TransformGroup; convert "
                       "an X5 or MINC transform to ITK's format first");
    const hid_t list = hold(file, h5.H5Gopen2(root, "TransformGroup", H5P_DEFAULT));
    H5G_info_t about;
    if (h5.H5Gget_info(list, &about) < 0)
        return fail_damaged("its list of transforms", err);
    const int held_count = file->held_count;
    for (hsize_t i = 0; i < about.nlinks; i++) {
        VW_TRY(read_entry(file, list, entries, err));
        close_down_to(file, held_count);
    }
    return VW_OK;
}

/* The program may use the same library, so its error printer is only switched off for a while. */
static vw_status read_silently(const vw_transform_reading *reading, vw_entries *entries,
                               vw_error *err)
{
    VW_TRY(load_library(err));
    H5E_auto2_t printer;
    void *context;
    h5.H5Eget_auto2(H5E_DEFAULT, &printer, &context);
    h5.H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    open_file file = {.stream = reading->stream};
    const vw_status status = read_entries(&file, reading->path, entries, err);
    close_down_to(&file, 0);
    h5.H5Eclear2(H5E_DEFAULT); /* the library would leak the messages when this thread ends */
    h5.H5Eset_auto2(H5E_DEFAULT, printer, context);
    return status;
}

static vw_status parse(const vw_transform_reading *reading, vw_entries *entries, vw_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (reading->stream->parent)
        return vw_fail(err, VW_EFORMAT, "this is a compressed HDF5 file; unpack it first");
    pthread_once(&once, guard_forks);
    lock();
    const vw_status status = read_silently(reading, entries, err);
    unlock();
    return status;
}

#else

static vw_status parse(const vw_transform_reading *reading, vw_entries *entries, vw_error *err)
{
    (void)reading, (void)entries;
    return vw_fail(err, VW_EFORMAT,
                   "this voxwarp was built without HDF5, so it cannot read .h5; install "
                   "libhdf5-dev and build it again, or save the transform as .tfm");
}

#endif

static vw_status read_file(vw_transform_reading *reading, vw_error *err)
{
    return vw_itk_read(reading, parse, err);
}

const vw_transform_format vw_transform_format_itk_hdf5 = {.name = "ITK's .h5",
                                                          .reopens_path = true,
                                                          .holds_frames = true,
                                                          .recognises = recognises,
                                                          .read = read_file};
