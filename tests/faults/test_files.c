/* Whatever stops a write, and wherever, the output is the old image or the new one. And a lack of
 * memory is an error after which libvoxwarp-io still works. */
#include "../io/support.h"
#include "sweep.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The two images take the same number of bytes, so that one's header would pass with the other's
 * data. */
typedef struct output {
    char path[32];
    vw_write_options options;
    vw_image old_image, new_image, read;
    int files; /* in the folder, when there is no litter */
    bool may_litter;
} output;

static vw_status write_new(void *context, vw_error *error)
{
    const output *self = context;
    return vw_write(self->path, &self->new_image, &self->options, error);
}

static vw_status read_back(void *context, vw_error *error)
{
    output *self = context;
    const vw_read_options raw = {sizeof raw, .raw = &self->old_image.info};
    return vw_read(self->path, strstr(self->path, ".raw") ? &raw : NULL, &self->read, error);
}

static bool was_read(const output *self, const vw_image *image)
{
    const vw_grid *grid = &self->read.info.grid;
    return (grid->size[VW_X] == image->info.grid.size[VW_X] || strstr(self->path, ".raw")) &&
           memcmp(self->read.buffer.data, image->buffer.data, image->buffer.stride[VW_FRAME]) == 0;
}

static bool holds(output *self, const vw_image *image)
{
    assert_ok(read_back(self, &err));
    const bool is_same = was_read(self, image);
    vw_image_free(&self->read);
    return is_same;
}

static void restore_old(output *self)
{
    assert_int_equal(empty_folder(), 0);
    assert_ok(vw_write(self->path, &self->old_image, &self->options, &err));
    self->files = count_files();
}

static void inspect_write(void *context, vw_status status)
{
    output *self = context;
    if (!holds(self, status == VW_OK ? &self->new_image : &self->old_image))
        fail_msg("%s holds the wrong image after status %d", self->path, status);
    if (!self->may_litter)
        assert_int_equal(count_files(), self->files);
    if (status == VW_OK)
        restore_old(self);
}

static void inspect_read(void *context, vw_status status)
{
    output *self = context;
    assert_true(status == VW_OK ? was_read(self, &self->old_image) : !self->read.buffer.data);
    vw_image_free(&self->read);
}

static void try_output(output *self, int components, void (*test)(output *))
{
    vw_image_info info = {vw_grid_of_size(2, (int64_t[]){6, 4}), VW_UINT8,
                          .components = components};
    self->old_image = noise_image(&info);
    info.grid = vw_grid_of_size(2, (int64_t[]){4, 6});
    self->new_image = noise_image(&info);
    ++*(char *)self->new_image.buffer.data;
    restore_old(self);
    test(self);
    vw_image_free(&self->old_image);
    vw_image_free(&self->new_image);
}

/* The refusal of an unknown extension lists those that are written. */
static void for_each_output(void (*test)(output *))
{
    vw_error refusal;
    vw_writer *writer;
    const vw_image_info info = oblique_info(VW_UINT8, 1, 1, 1);
    assert_int_equal(vw_writer_open("a", &info, NULL, &writer, &refusal), VW_EINVAL);
    int formats = 0;
    for (const char *next = refusal.message; (next = strstr(next + 1, " .")); formats++) {
        output self = {.options = {sizeof self.options, .threads = 1}};
        snprintf(self.path, sizeof self.path, "a%.*s", (int)strcspn(next + 1, " ,;"), next + 1);
        if (vw_external_output_format(self.path, NULL))
            continue;
        try_output(&self, 1, test);
        self.options.compress = true;
        const bool has_components = !strstr(self.path, ".npy") && !strstr(self.path, ".mgz");
        try_output(&self, !has_components ? 1 : strstr(self.path, ".nii") ? 2 : 3, test);
    }
    assert_true(formats >= 10);
}

static void starve_of_memory(output *self)
{
    assert_true(run_sweep(&(sweep){self->path, MEMORY, write_new, inspect_write, .context = self}) >
                0);
    assert_true(run_sweep(&(sweep){self->path, MEMORY, read_back, inspect_read, .context = self}) >
                0);
}

static void starve_of_space(output *self)
{
    assert_true(run_sweep(&(sweep){self->path, SPACE, write_new, inspect_write, self,
                                   .failure = VW_EIO}) > 0);
}

/* A fault that lasts could stop the way back as well. */
static void fail_one_rename(output *self)
{
    self->may_litter = true;
    int64_t request = 0;
    for (bool struck = true; struck;) {
        shortage_begin(&(shortage){RENAMING, .request = ++request});
        const vw_status status = write_new(self, &err);
        struck = shortage_end();
        inspect_write(self, status);
    }
    assert_true(request > 1);
}

static void on_every_disk(void (*test)(output *))
{
    for (int kind = LIKE_FAT; kind >= AS_IT_IS; kind--) {
        imitate_disk(kind);
        for_each_output(test);
    }
}

static void memory_runs_out(void **state)
{
    (void)state;
    on_every_disk(starve_of_memory);
}

static void the_disk_fills_up(void **state)
{
    (void)state;
    on_every_disk(starve_of_space);
}

static void a_rename_fails(void **state)
{
    (void)state;
    on_every_disk(fail_one_rename);
}

static bool write_dies(output *self, const shortage *end)
{
    const pid_t child = fork();
    if (child == 0) {
        shortage_begin(end);
        _exit(write_new(self, NULL));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WIFSIGNALED(status) ? WTERMSIG(status) : status, status ? end->signal : 0);
    return status != 0;
}

static void signal_at_each_step(output *self, int number)
{
    shortage end = {SPACE | RENAMING | REMOVING, .request = 1, .signal = number};
    for (; write_dies(self, &end); end.request++) {
        if (!holds(self, &self->old_image) && !holds(self, &self->new_image))
            fail_msg("%s is neither image after step %d", self->path, (int)end.request);
        if (!self->may_litter)
            assert_int_equal(count_files(), self->files);
        inspect_write(self, write_new(self, &err));
    }
    assert_true(end.request > 1);
}

static void kill_at_each_step(output *self)
{
    self->may_litter = true;
    signal_at_each_step(self, SIGKILL);
}

static void terminate_at_each_step(output *self)
{
    signal_at_each_step(self, SIGTERM);
}

static void a_kill_never_parts_a_pair(void **state)
{
    (void)state;
    for (int kind = LIKE_NFS; kind >= AS_IT_IS; kind--) {
        imitate_disk(kind);
        for_each_output(kill_at_each_step);
    }
}

static void other_signals_leave_no_litter(void **state)
{
    (void)state;
    const int nameless = open(".", O_RDWR | O_TMPFILE, 0600);
    if (nameless < 0) /* only such a disk can promise it */
        skip();
    close(nameless);
    signal(SIGTERM, SIG_DFL);
    for_each_output(terminate_at_each_step);
}

typedef struct mask {
    const char *path;
    uint8_t indices[40][30];
    uint8_t colours[40][30][3];
    vw_value_kind kind;
} mask;

static vw_status write_with_palette(void *context, vw_error *error)
{
    mask *self = context;
    vw_metadata *source;
    vw_status status = vw_metadata_from_text(
        "components=1 values=2 :palette_rgba=010203ff%20fa0000ff", &source, error);
    const vw_image image = {{vw_grid_of_size(2, (int64_t[]){30, 40}), .type = VW_UINT8},
                            {.data = self->indices}};
    const vw_write_options options = {sizeof options, .threads = 1, .source = source,
                                      .compress = true};
    if (status == VW_OK)
        status = vw_write(self->path, &image, &options, error);
    vw_metadata_free(source);
    return status;
}

static vw_status look_and_read_colours(void *context, vw_error *error)
{
    mask *self = context;
    memset(self->colours, 0, sizeof self->colours);
    self->kind = VW_VALUES_UNKNOWN;
    const vw_read_options options = {sizeof options, .threads = 1, .apply_palette = true};
    vw_reader *reader;
    vw_status status = vw_reader_open(self->path, &options, &reader, error);
    if (status == VW_OK)
        status = vw_reader_value_kind(reader, &self->kind, error);
    if (status == VW_OK)
        status = vw_reader_read(
            reader, &(vw_part){{.size = {30, 40, 1, 1}}, {.data = self->colours}}, error);
    vw_reader_close(reader);
    return status;
}

static void inspect_colours(void *context, vw_status status)
{
    const mask *self = context;
    if (status != VW_OK)
        return;
    assert_int_equal(self->kind, VW_VALUES_LABELS);
    assert_memory_equal(self->colours[19][29], "\1\2\3", 3);
    assert_memory_equal(self->colours[39][0], "\xfa\0\0", 3);
}

static void inspect_mask(void *context, vw_status status)
{
    if (status != VW_OK)
        return;
    assert_ok(look_and_read_colours(context, &err));
    inspect_colours(context, VW_OK);
}

static void memory_runs_out_for_a_palette_and_a_look(void **state)
{
    (void)state;
    imitate_disk(AS_IT_IS);
    static const char *const paths[] = {"a.png", "a.tif", "a.nrrd"};
    for (size_t i = 0; i < COUNT(paths); i++) {
        mask self = {.path = paths[i]};
        memset(self.indices + 20, 1, sizeof self.indices / 2);
        assert_true(run_sweep(&(sweep){self.path, MEMORY, write_with_palette, inspect_mask,
                                       .context = &self}) > 0);
        assert_true(run_sweep(&(sweep){self.path, MEMORY, look_and_read_colours, inspect_colours,
                                       .context = &self}) > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_IN_FOLDER(memory_runs_out),
        TEST_IN_FOLDER(memory_runs_out_for_a_palette_and_a_look),
        TEST_IN_FOLDER(the_disk_fills_up),
        TEST_IN_FOLDER(a_rename_fails),
        TEST_IN_FOLDER(a_kill_never_parts_a_pair),
        TEST_IN_FOLDER(other_signals_leave_no_litter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
