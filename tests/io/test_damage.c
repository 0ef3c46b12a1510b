/* Missing, foreign, truncated and damaged files get an error that names the file and the cause. */
#include "support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const struct {
    const char *path;
    bool compress;
} samples[] = {{"a.nii", false}, {"a.nii.gz", false}, {"a.nrrd", false}, {"z.nrrd", true},
               {"a.mha", false}, {"z.mha", true},     {"a.npy", false}};

static file_bytes sample_bytes(size_t index, int64_t nx)
{
    const vw_image_info info = oblique_info(VW_INT16, nx, 4, 3);
    vw_image image = noise_image(&info);
    const vw_write_options options = {sizeof options, .compress = samples[index].compress};
    assert_ok(vw_write(samples[index].path, &image, &options, &err));
    vw_image_free(&image);
    return load_file(samples[index].path);
}

static vw_status try_bytes(const void *data, size_t size)
{
    save_file("bad", data, size);
    vw_image image;
    const vw_status status = vw_read("bad", NULL, &image, &err);
    if (status != VW_OK) {
        assert_null(image.buffer.data);
        assert_memory_equal(err.message, "bad: ", 5);
    }
    vw_image_free(&image);
    return status;
}

static void missing_files_and_folders(void **state)
{
    (void)state;
    vw_image image;
    assert_fails(vw_read("no\nne.nii", NULL, &image, &err), VW_EIO, "no ne.nii: no such file");
    assert_int_equal(vw_read("none.nii", NULL, &image, NULL), VW_EIO);
    assert_int_equal(mkdir("series", 0700), 0);
    assert_fails(vw_read("series", NULL, &image, &err), VW_EFORMAT, "series: this is a folder");
    save_text("a.mhd", "NDims = 1\nDimSize = 4\nElementType = MET_UCHAR\nElementDataFile = a.raw");
    assert_fails(vw_read("a.mhd", NULL, &image, &err), VW_EIO, "a.mhd: data file a.raw: no such");
    save_text("a.raw", "123");
    assert_fails(vw_read("a.mhd", NULL, &image, &err), VW_EFORMAT, "need 4 bytes, but it holds 3");
}

static void foreign_files_are_named(void **state)
{
    (void)state;
    static const struct {
        size_t offset;
        const char *start, *words;
    } files[] = {{0, "GIF89a", "a GIF"},          {0, "%PDF", "a PDF"},
                 {128, "DICM", "a DICOM"},        {0, "PK\3\4", "a zip"},
                 {0, "\x89HDF", "HDF5"},          {0, "\1\2\3", "`raw_size`"},
                 {0, "\x5c\1", "an Analyze pair"}};
    for (size_t i = 0; i < COUNT(files); i++) {
        char bytes[400] = {0};
        memcpy(bytes + files[i].offset, files[i].start, strlen(files[i].start));
        assert_fails(try_bytes(bytes, sizeof bytes), VW_EFORMAT, files[i].words);
    }
    assert_fails(try_bytes("", 0), VW_EFORMAT, "empty");
    assert_fails(try_bytes("x = 1\n", 6), VW_EFORMAT, "text, not an image");
}

static void every_truncation_is_an_error(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(samples); i++) {
        const file_bytes whole = sample_bytes(i, 5);
        for (size_t size = 0; size < whole.size; size++) {
            const vw_status status = try_bytes(whole.data, size);
            /* MetaImage's "LOCAL", cut short, is the name of a missing file. */
            assert_int_equal(status, strstr(err.message, "data file L") ? VW_EIO : VW_EFORMAT);
        }
        assert_says(err.message, "truncated");
        assert_ok(try_bytes(whole.data, whole.size));
        free(whole.data);
    }
}

static void long_compressed_files_are_checked_to_their_end(void **state)
{
    (void)state;
    for (size_t i = 1; i < COUNT(samples); i += 2) {
        const file_bytes file = sample_bytes(i, 20000);
        assert_fails(try_bytes(file.data, file.size - 1), VW_EFORMAT, "truncated");
        assert_fails(try_bytes(file.data, file.size / 2), VW_EFORMAT, "truncated");
        file.data[file.size / 2] ^= 4;
        assert_fails(try_bytes(file.data, file.size), VW_EFORMAT, "the compressed data");
        file.data[file.size / 2] ^= 4;
        file.data[file.size - (strstr(samples[i].path, ".mha") ? 1 : 5)] ^= 1;
        assert_fails(try_bytes(file.data, file.size), VW_EFORMAT, "checksum");
        free(file.data);
    }
}

static void no_changed_byte_is_blamed_on_the_caller(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(samples); i++) {
        const file_bytes file = sample_bytes(i, 5);
        for (size_t at = 0; at < file.size; at++) {
            const char original = file.data[at];
            for (const char *changed = "\xff\x7f"
                                       "9 ";
                 *changed; changed++) {
                file.data[at] = *changed;
                const vw_status status = try_bytes(file.data, file.size);
                assert_true(status == VW_OK || status == VW_EFORMAT || status == VW_EIO);
            }
            file.data[at] = original;
        }
        free(file.data);
    }
}

#define NRRD "NRRD0004\ntype: uint8\nencoding: raw\ndimension: 2\nsizes: 2 2\n"
#define META "NDims = 2\nDimSize = 2 2\nElementType = MET_UCHAR\n"
#define LOCAL "ElementDataFile = LOCAL\n1234"

static void wrong_headers_name_their_fault(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {NRRD "sizes: 4294967296 4294967296\n\n1234", "too large"},
        {NRRD "sizes: 99999999999999999999 2\n\n1234", "\"sizes\" is"},
        {NRRD "sizes: 100000 100000\nencoding: gzip\n\n1234", "holds at most"},
        {NRRD "sizes: 2 0\n\n1234", "2 positive whole numbers"},
        {NRRD "sizes: 2 2 2\n\n1234", "2 positive whole numbers"},
        {NRRD "dimension: 17\n\n1234", "1 to 16"},
        {NRRD "type: int16\n\n12345678", "lacks \"endian\""},
        {NRRD "type: block\n\n1234", "\"type\" is \"block\""},
        {NRRD "encoding: lzma\n\n1234", "\"encoding\" is \"lzma\""},
        {NRRD "encoding: hex\n\n010203xy", "hexadecimal"},
        {NRRD "encoding: hex\n\n0102030", "truncated"},
        {NRRD "encoding: ascii\nbyte skip: -1\n\n1 2 3 4", "\"byte skip\""},
        {NRRD "space: LPS\nspace directions: (nan,1,0) (1,0,0)\n\n1234", "nan"},
        {NRRD "encoding: ascii\n\n1 2 256 4", "\"256\" is no uint8"},
        {NRRD "encoding: ascii\n\n1 2 -1 4", "\"-1\" is no uint8"},
        {NRRD "encoding: ascii\n\n1 2 3", "truncated"},
        {NRRD "spacings: 1,5 2\n\n1234", "\"spacings\" is \"1,5 2\""},
        {NRRD "spacings: 0 2\n\n1234", "spacing along x is 0"},
        {NRRD "space dimension: 2\nspace directions: (1,1) (2,2)\n\n1234", "singular"},
        {NRRD "space: LPS\nspace directions: (1,0) (0,1)\n\n1234", "space directions"},
        {NRRD "space: sideways\n\n1234", "sideways"},
        {NRRD "kinds: list time\n\n1234", "kinds"},
        {NRRD "byte skip: 9223372036854775807\n\n1234", "before its voxels begin"},
        {NRRD "data file: LIST\na.raw\n", "names 1 data files, but its sizes need 2"},
        {NRRD "data file: LIST 2\na\nb\nc\n", "cannot share 2 slices"},
        {NRRD "data file: LIST 3\na.raw\n", "cannot have 3 of the 2 axes"},
        {NRRD "sizes: 1 2000000\ndata file: s%d 1 2000000 1\n", "reads up to 1048576"},
        {META "Offset = inf 0\n" LOCAL, "origin's x is inf"},
        {META "ElementSpacing = 0 1\nElementDataFile = a.raw", "bad: the header is damaged"},
        {META "ElementType = MET_STRING\n" LOCAL, "MET_STRING"},
        {META "ObjectType = Tube\n" LOCAL, "Tube"},
        {META "CompressedData = Maybe\n" LOCAL, "True or False"},
        {META "CompressedData = True\n" LOCAL, "compressed data"},
        {META "ElementNumberOfChannels = 9000000000000000000\n" LOCAL, "too large"},
        {META "ElementDataFile = LIST\n", "names 0 data files"},
        {META, "lacks \"ElementDataFile\""},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_fails(try_bytes(cases[i][0], strlen(cases[i][0])), VW_EFORMAT, cases[i][1]);
}

static void raw_input_must_match_its_description(void **state)
{
    (void)state;
    save_text("a.raw", "123456789");
    vw_image_info info = oblique_info(VW_UINT8, 2, 2, 2);
    const vw_read_options options = {sizeof options, .raw = &info};
    vw_image image;
    assert_fails(vw_read("a.raw", &options, &image, &err), VW_EFORMAT, "has 9 bytes");
    info.grid.size[0] = 0;
    assert_fails(vw_read("a.raw", &options, &image, &err), VW_EINVAL, "size along x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(missing_files_and_folders),
        TEST_IN_FOLDER(foreign_files_are_named),
        TEST_IN_FOLDER(every_truncation_is_an_error),
        TEST_IN_FOLDER(long_compressed_files_are_checked_to_their_end),
        TEST_IN_FOLDER(no_changed_byte_is_blamed_on_the_caller),
        TEST_IN_FOLDER(wrong_headers_name_their_fault),
        TEST_IN_FOLDER(raw_input_must_match_its_description),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
