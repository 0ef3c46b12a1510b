/* What the fuzz targets share. A target aborts when it finds a fault. */
#ifndef VW_TESTS_FUZZ_HARNESS_H
#define VW_TESTS_FUZZ_HARNESS_H

#include <voxwarp/io.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition) ((condition) ? (void)0 : fuzz_fail(#condition, ""))
_Noreturn void fuzz_fail(const char *what, const char *detail);

/* Empties the scratch folder, which is the current one, and saves the input there as `path`. Each
 * line "--file NAME" in it, with the line end before, starts another file. */
void fuzz_save(const char *path, const uint8_t *data, size_t size);

/* Whether a call succeeded. If not, its message must name the file. */
bool fuzz_succeeded(vw_status status, const char *path, const vw_error *err);

/* Writes an image with a file's metadata in each format, which must then read back the same. */
void fuzz_write_back(const vw_image *image, const vw_metadata *metadata);

/* Reads the input as an image, and writes that back. */
void fuzz_image(const char *path, const uint8_t *data, size_t size, const char *layout);

/* Reads the input as a transform, and as one for each frame. */
void fuzz_transform(const uint8_t *data, size_t size);

/* Parses the description of a TIFF, after three bytes that stand for the file's own tags: its pages
 * less one, its samples less one, and flags. */
void fuzz_description(const uint8_t *data, size_t size);

#endif
