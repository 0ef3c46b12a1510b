/* The cache of compiled kernels must never hand a driver anything but what was stored. */
#include "gpu/compile/kernel_cache.h"
#include "support.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const vw_gpu_info card = {.name = "card", .compiler = "driver 1"};
static char code[] = "machine code";
static char folder[32], entry[80];
static vw_cache_key key;

static int store_entry(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "cache-XXXXXX");
    if (!mkdtemp(folder) || setenv("VOXWARP_CACHE", folder, 1) != 0)
        return -1;
    key = vw_cache_key_of(&card, "source");
    snprintf(entry, sizeof entry, "%s/%s", folder, key.name);
    vw_cache_write(&key, &(vw_binary){code, sizeof code});
    return 0;
}

/* Fails if a draft was left behind. */
static int remove_entry(void **state)
{
    (void)state;
    return unlink(entry) || rmdir(folder) ? -1 : 0;
}

static bool is_served(void)
{
    vw_binary binary;
    if (!vw_cache_read(&key, &binary))
        return false;
    assert_int_equal(binary.size, sizeof code);
    assert_string_equal(binary.data, code);
    free(binary.data);
    return true;
}

static void an_entry_belongs_to_its_source_card_and_driver(void **state)
{
    (void)state;
    assert_true(is_served());
    const vw_gpu_info other_card = {.name = "other", .compiler = "driver 1"};
    const vw_gpu_info updated = {.name = "card", .compiler = "driver 2"};
    assert_string_not_equal(vw_cache_key_of(&card, "sourcf").name, key.name);
    assert_string_not_equal(vw_cache_key_of(&other_card, "source").name, key.name);
    assert_string_not_equal(vw_cache_key_of(&updated, "source").name, key.name);
}

static void a_damaged_entry_is_passed_over_and_replaced(void **state)
{
    (void)state;
    FILE *file = fopen(entry, "r+");
    assert_non_null(file);
    fputc('X', file);
    fclose(file);
    assert_false(is_served());
    assert_int_equal(truncate(entry, 5), 0);
    assert_false(is_served());
    vw_cache_write(&key, &(vw_binary){code, sizeof code});
    assert_true(is_served());
}

static void a_cache_that_others_can_write_is_not_trusted(void **state)
{
    (void)state;
    assert_int_equal(chmod(folder, 0777), 0);
    assert_false(is_served());
    assert_int_equal(chmod(folder, 0700) | chmod(entry, 0666), 0);
    assert_false(is_served());
}

static void a_cache_that_cannot_be_made_is_harmless(void **state)
{
    (void)state;
    setenv("VOXWARP_CACHE", entry, 1);
    vw_cache_write(&key, &(vw_binary){code, sizeof code});
    assert_false(is_served());
}

static void make_file(char path[80], const char *name, off_t bytes, time_t last_use)
{
    snprintf(path, 80, "%s/%s", folder, name);
    const int file = creat(path, 0600);
    assert_int_equal(ftruncate(file, bytes), 0);
    assert_int_equal(futimens(file, (struct timespec[]){{last_use, 0}, {last_use, 0}}), 0);
    close(file);
}

static void a_full_cache_loses_the_entries_that_were_used_longest_ago(void **state)
{
    (void)state;
    char older[80], newer[80], foreign[80];
    make_file(older, vw_cache_key_of(&card, "older").name, 150 << 20, 2000);
    make_file(newer, vw_cache_key_of(&card, "newer").name, 150 << 20, 3000);
    make_file(foreign, "notes.txt", 300 << 20, 500);
    assert_int_equal(utimensat(AT_FDCWD, entry, (struct timespec[]){{1000, 0}, {1000, 0}}, 0), 0);
    assert_true(is_served());
    const vw_cache_key added = vw_cache_key_of(&card, "added");
    vw_cache_write(&added, &(vw_binary){code, sizeof code});
    assert_true(is_served());
    assert_int_not_equal(access(older, F_OK), 0);
    snprintf(older, sizeof older, "%s/%s", folder, added.name);
    assert_int_equal(unlink(older) | unlink(newer) | unlink(foreign), 0);
}

#define WITH_ENTRY(test) cmocka_unit_test_setup_teardown(test, store_entry, remove_entry)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_ENTRY(an_entry_belongs_to_its_source_card_and_driver),
        WITH_ENTRY(a_damaged_entry_is_passed_over_and_replaced),
        WITH_ENTRY(a_cache_that_others_can_write_is_not_trusted),
        WITH_ENTRY(a_cache_that_cannot_be_made_is_harmless),
        WITH_ENTRY(a_full_cache_loses_the_entries_that_were_used_longest_ago),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
