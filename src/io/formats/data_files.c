#include "io/formats/data_files.h"
#include "core/view.h"
#include "io/fs/path.h"
#include "io/stream/file_series.h"
#include "io/text/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Numbered file names, as headers give them: "slice%03d.raw 1 40 1". */
typedef struct file_pattern {
    const char *text;
    size_t length;                   /* the name's length, without the numbers after it */
    size_t number_start, number_end; /* where "%03d" starts and ends */
    int width, digits;               /* the width and the precision, as in printf */
    bool pads_with_zeros;
    int64_t numbers[4]; /* the first, the last, the step, and the axes in a file */
    int number_count;
} file_pattern;

/* ---- Numbered names -------------------------------------------------------------------------- */

/* A pattern looks like a format of printf, but comes from a file, so it never goes to printf. */

enum { FIRST, LAST, STEP, WIDEST_NUMBER = 64 };

/* The name may have spaces, so the numbers are taken off the end. */
static void split_numbers(file_pattern *pattern)
{
    const char *text = pattern->text;
    while (pattern->number_count < VW_COUNT(pattern->numbers)) {
        size_t start = pattern->length;
        while (start > 0 && !vw_is_space(text[start - 1]))
            start--;
        const char *cursor = text + start;
        int64_t number;
        if (start == 0 || !vw_scan_integer(&cursor, &number) || cursor != text + pattern->length)
            return;
        memmove(pattern->numbers + 1, pattern->numbers, sizeof pattern->numbers - sizeof number);
        pattern->numbers[0] = number;
        pattern->number_count++;
        for (pattern->length = start; pattern->length && vw_is_space(text[pattern->length - 1]);)
            pattern->length--;
    }
}

static int scan_width(const char **cursor)
{
    int width = 0;
    for (; **cursor >= '0' && **cursor <= '9' && width <= WIDEST_NUMBER; ++*cursor)
        width = 10 * width + **cursor - '0';
    return width;
}

/* Parses the conversion after a '%'. Returns false unless it stands for an integer. */
static bool scan_conversion(const char **cursor, file_pattern *pattern)
{
    pattern->pads_with_zeros = **cursor == '0';
    pattern->width = scan_width(cursor);
    pattern->digits = 1;
    if (**cursor == '.') {
        ++*cursor;
        pattern->digits = scan_width(cursor);
        pattern->pads_with_zeros = false;
    }
    const char letter = *(*cursor)++;
    return letter && strchr("diu", letter) && pattern->width <= WIDEST_NUMBER &&
           pattern->digits <= WIDEST_NUMBER;
}

static bool has_one_number(file_pattern *pattern)
{
    const char *text = pattern->text;
    for (const char *c = text; c < text + pattern->length;) {
        if (*c++ != '%')
            continue;
        if (*c == '%') {
            c++;
            continue;
        }
        pattern->number_start = (size_t)(c - 1 - text);
        if (pattern->number_end || !scan_conversion(&c, pattern))
            return false;
        pattern->number_end = (size_t)(c - text);
    }
    return pattern->number_end != 0;
}

/* How many names the pattern's range has, or `open_ended` if it has no last number. */
static int64_t count_names(const file_pattern *pattern, int64_t open_ended)
{
    const int64_t *numbers = pattern->numbers;
    if (pattern->number_count <= LAST)
        return open_ended;
    return vw_max((numbers[LAST] - numbers[FIRST] + numbers[STEP]) / numbers[STEP], 0);
}

static bool has_valid_range(const file_pattern *pattern)
{
    for (int i = 0; i < VW_COUNT(pattern->numbers); i++)
        if (pattern->numbers[i] < INT32_MIN || pattern->numbers[i] > INT32_MAX)
            return false;
    return pattern->numbers[STEP] != 0 && count_names(pattern, 1) > 0;
}

/* `is_pattern` is false for a plain name. The result points into `text`. */
static vw_status parse_pattern(const char *text, file_pattern *pattern, bool *is_pattern,
                               vw_error *err)
{
    *pattern = (file_pattern){.text = text, .length = strlen(text)};
    split_numbers(pattern);
    const bool is_valid = has_one_number(pattern);
    *is_pattern = is_valid || (strchr(text, '%') && pattern->number_count > 0);
    if (!*is_pattern)
        return VW_OK;
    if (pattern->number_count <= FIRST)
        pattern->numbers[FIRST] = 1;
    if (pattern->number_count <= STEP)
        pattern->numbers[STEP] = 1;
    if (is_valid && has_valid_range(pattern))
        return VW_OK;
    return vw_fail(err, VW_EFORMAT,
                   "the pattern of data files \"%.120s\" must have one %%d, and then the first "
                   "number, the last, and a step that leads there, as in \"slice%%03d.raw 1 40 1\"",
                   text);
}

static void print_literal(vw_text *name, const char *text, size_t from, size_t to)
{
    for (size_t i = from; i < to; i += text[i] == '%' ? 2 : 1)
        vw_text_append(name, &text[i], 1);
}

static void print_name(const file_pattern *pattern, int64_t index, vw_text *name)
{
    const int64_t number = pattern->numbers[FIRST] + index * pattern->numbers[STEP];
    print_literal(name, pattern->text, 0, pattern->number_start);
    if (pattern->pads_with_zeros)
        vw_text_print(name, "%0*" PRId64, pattern->width, number);
    else
        vw_text_print(name, "%*.*" PRId64, pattern->width, pattern->digits, number);
    print_literal(name, pattern->text, pattern->number_end, pattern->length);
}

/* ---- From a header to its values ------------------------------------------------------------- */

enum { MOST_FILES = 1 << 20 };

vw_status vw_data_attached(vw_reading *reading, const vw_data_layout *form, vw_error *err)
{
    int64_t bytes;
    VW_TRY(vw_reading_bytes(reading, &bytes, err));
    VW_TRY(vw_stream_to_values(&reading->stream, form, bytes, err));
    const int64_t spare = reading->stream->length - reading->stream->position - bytes;
    if (reading->stream->length >= 0 && spare > VW_LINE_END_BYTES)
        vw_warn(&reading->listener,
                "%" PRId64 " bytes follow the voxels; check the header's sizes and type, and that "
                "no editor has changed the file's line ends",
                spare);
    return VW_OK;
}

vw_status vw_data_detached(vw_reading *reading, char *path, const vw_data_layout *form,
                           vw_error *err)
{
    int64_t bytes; /* the header is checked first, since later errors name the data file */
    const vw_status status = path ? vw_reading_bytes(reading, &bytes, err) : vw_fail_memory(err);
    if (status != VW_OK) {
        free(path);
        return status;
    }
    reading->data_path = path;
    vw_stream_close(reading->stream);
    reading->stream = NULL;
    return vw_open_values(path, form, bytes, &reading->stream, err);
}

/* ---- One name -------------------------------------------------------------------------------- */

/* A data file must lie in the header's folder tree, or a stranger's header could copy any of the
 * user's files into the output. */
static vw_status check_allowed(const vw_reading *reading, const char *name, const char *path,
                               vw_error *err)
{
    if (reading->options->allow_outside_data)
        return VW_OK;
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    bool is_inside = name[0] != '/' && !strstr(name, "../");
    if (exists)
        VW_TRY(vw_path_is_in_tree(path, reading->path, &is_inside, err));
    if (!is_inside && !reading->is_probe)
        return vw_fail(err, VW_EFORMAT,
                       "the data file \"%.160s\" %s outside the header's folder; move it there or, "
                       "if you trust the header, give `allow_outside_data`",
                       name, exists ? "is, or links to a file," : "would be");
    if (exists && !S_ISREG(status.st_mode))
        return vw_fail(err, VW_EFORMAT, "the data file \"%.160s\" is no regular file", name);
    return VW_OK;
}

/* Like ITK, falls back from a missing file to its gzipped copy. Takes over `path`. */
static char *gzipped_if_so(char *path)
{
    char *gzipped = vw_path_with_suffix(path, "", ".gz");
    const bool takes_it = !gzipped || access(gzipped, F_OK) == 0;
    free(takes_it ? path : gzipped);
    return takes_it ? gzipped : path;
}

/* Release `path` with free. */
static vw_status find_file(const vw_reading *reading, const char *name, char **path, vw_error *err)
{
    if (!*name)
        return vw_fail(err, VW_EFORMAT, "the header's name for the data file is empty");
    *path = vw_path_as_found(vw_path_beside(reading->path, name));
    if (*path && access(*path, F_OK) != 0)
        *path = gzipped_if_so(*path);
    const vw_status status = *path ? check_allowed(reading, name, *path, err) : vw_fail_memory(err);
    if (status != VW_OK)
        free(*path);
    return status;
}

/* ---- Many names ------------------------------------------------------------------------------ */

/* The names of the data files, from a pattern or else from a list. */
typedef struct name_source {
    const file_pattern *pattern;
    vw_text list; /* each name with its NUL */
    int64_t count;
    int64_t file_axes; /* how many of the header's axes each file holds */
} name_source;

static bool scan_list(const char *value, int64_t *file_axes)
{
    if (!vw_starts_with(value, "list"))
        return false;
    const char *cursor = vw_skip_spaces(value + strlen("list"));
    if (*cursor >= '0' && *cursor <= '9' && cursor != value + strlen("list")) {
        *file_axes = *cursor++ - '0';
        cursor += vw_lower_case(*cursor) == 'd';
    }
    return !*vw_skip_spaces(cursor);
}

bool vw_names_a_list(const char *value)
{
    return scan_list(value, &(int64_t){0});
}

static vw_status read_list(vw_stream *header, name_source *names, vw_error *err)
{
    vw_text line = {0};
    vw_status status;
    for (bool found; (status = vw_stream_line(header, &line, &found, err)) == VW_OK && found;) {
        const char *name = vw_trim(line.bytes);
        if (*name)
            vw_text_append(&names->list, name, strlen(name) + 1);
        names->count += *name != '\0';
    }
    free(line.bytes);
    return status == VW_OK && names->list.out_of_memory ? vw_fail_memory(err) : status;
}

/* The header needs a file for each index of the slower axes. If each file has all the axes, the
 * files divide the last axis among them. */
static vw_status count_files(const vw_reading *reading, name_source *names, const int64_t *sizes,
                             int axes, vw_error *err)
{
    if (names->file_axes < 0 || names->file_axes > axes)
        return vw_fail(err, VW_EFORMAT, "a data file cannot have %" PRId64 " of the %d axes",
                       names->file_axes, axes);
    int64_t needed = 1;
    for (int64_t a = names->file_axes; a < axes; a++)
        needed *= sizes[a];
    if (names->pattern)
        names->count = count_names(names->pattern, needed);
    if (names->file_axes == axes)
        needed = names->count && sizes[axes - 1] % names->count == 0 ? names->count : 0;
    if (needed == 0)
        return vw_fail(err, VW_EFORMAT,
                       "the header names %" PRId64 " data files, which cannot share %" PRId64
                       " slices equally",
                       names->count, sizes[axes - 1]);
    if (names->count < needed)
        return vw_fail(err, VW_EFORMAT,
                       "the header names %" PRId64 " data files, but its sizes need %" PRId64,
                       names->count, needed);
    if (needed > MOST_FILES)
        return vw_fail(err, VW_EFORMAT,
                       "the header needs %" PRId64 " data files; voxwarp reads up to %d", needed,
                       MOST_FILES);
    const char *name = names->list.bytes;
    for (int64_t i = 0; !names->pattern && i < names->count; i++, name += strlen(name) + 1)
        if (i >= needed && (strchr(name, '=') || strstr(name, ": ")))
            return vw_fail(err, VW_EFORMAT,
                           "\"%.60s\" follows the list of data files, which must end the header; "
                           "move it above the list",
                           name);
    if (names->count > needed)
        vw_warn(&reading->listener,
                "the header names %" PRId64
                " data files, but its sizes take only the first %" PRId64,
                names->count, needed);
    names->count = needed;
    return VW_OK;
}

static vw_status add_files(vw_reading *reading, const name_source *names, vw_text *numbered,
                           vw_error *err)
{
    const char *name = names->list.bytes;
    for (int64_t i = 0; i < names->count; i++, name += strlen(name) + 1) {
        if (names->pattern) {
            numbered->length = 0;
            print_name(names->pattern, i, numbered);
            if (numbered->out_of_memory)
                return vw_fail_memory(err);
            name = numbered->bytes;
        }
        char *path;
        VW_TRY(find_file(reading, name, &path, err));
        VW_TRY(vw_series_add(reading->stream, path, err));
    }
    return VW_OK;
}

static vw_status open_series(vw_reading *reading, name_source *names, const int64_t *sizes,
                             int axes, const vw_data_layout *form, vw_error *err)
{
    int64_t bytes;
    VW_TRY(vw_reading_bytes(reading, &bytes, err)); /* rules out overflow in products of sizes */
    if (!names->pattern)
        VW_TRY(read_list(reading->stream, names, err));
    VW_TRY(count_files(reading, names, sizes, axes, err));
    vw_stream_close(reading->stream);
    reading->stream = NULL;
    VW_TRY(vw_series_start(form, names->count, bytes / names->count, &reading->stream, err));
    vw_text numbered = {0};
    const vw_status status = add_files(reading, names, &numbered, err);
    free(numbered.bytes);
    return status;
}

/* A name such as "50%dose.raw" is no pattern if there is such a file. */
static vw_status check_literal(const vw_reading *reading, const char *name, bool *exists,
                               vw_error *err)
{
    char *path = vw_path_beside(reading->path, name);
    if (!path)
        return vw_fail_memory(err);
    *exists = access(path, F_OK) == 0;
    free(path);
    return VW_OK;
}

vw_status vw_data_named(vw_reading *reading, const char *value, const int64_t *sizes, int axes,
                        const vw_data_layout *form, vw_error *err)
{
    name_source names = {.file_axes = axes - 1};
    file_pattern pattern;
    if (!scan_list(value, &names.file_axes)) {
        bool exists, is_pattern = false;
        VW_TRY(check_literal(reading, value, &exists, err));
        if (!exists)
            VW_TRY(parse_pattern(value, &pattern, &is_pattern, err));
        if (!is_pattern) {
            char *path;
            VW_TRY(find_file(reading, value, &path, err));
            return vw_data_detached(reading, path, form, err);
        }
        names.pattern = &pattern;
        if (pattern.number_count == VW_COUNT(pattern.numbers))
            names.file_axes = pattern.numbers[pattern.number_count - 1];
    }
    const vw_status status = open_series(reading, &names, sizes, axes, form, err);
    free(names.list.bytes);
    return status;
}
