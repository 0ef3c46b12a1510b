#include "gpu/compile/kernel_cache.h"

#include "core/error.h"
#include "core/system.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file in the cache is a binary and then its hash, because drivers crash on damaged binaries. */
__extension__ typedef unsigned __int128 hash;

enum { LARGEST_ENTRY = 64 << 20, LARGEST_CACHE = 256 << 20 };

/* 128-bit FNV-1a. */
static const hash hash_basis = (hash)0x6c62272e07bb0142 << 64 | 0x62b821756295c58d;

static hash hash_more(hash state, const char *bytes, size_t count)
{
    const hash prime = ((hash)1 << 88) + 0x13b;
    for (size_t i = 0; i < count; i++)
        state = (state ^ (unsigned char)bytes[i]) * prime;
    return state;
}

vw_cache_key vw_cache_key_of(const vw_gpu_info *device, const char *source)
{
    const char *const parts[] = {VW_VERSION, device->name, device->compiler, source};
    hash state = hash_basis;
    for (int i = 0; i < VW_COUNT(parts); i++)
        state = hash_more(state, parts[i], strlen(parts[i]) + 1);
    vw_cache_key key;
    snprintf(key.name, sizeof key.name, "%016" PRIx64 "%016" PRIx64, (uint64_t)(state >> 64),
             (uint64_t)state);
    return key;
}

static bool name_folder(char path[PATH_MAX])
{
    static const char *const choices[][2] = {
        {"VOXWARP_CACHE", ""}, {"XDG_CACHE_HOME", "/voxwarp"}, {"HOME", "/.cache/voxwarp"}};
    for (int i = 0; i < VW_COUNT(choices); i++) {
        const char *root = secure_getenv(choices[i][0]);
        if (root && *root)
            return snprintf(path, PATH_MAX, "%s%s", root, choices[i][1]) < PATH_MAX;
    }
    return false;
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    mkdir(path, 0700);
}

/* Whoever can write the cache can run code as this user. */
static bool is_private(int file, struct stat *status)
{
    return fstat(file, status) == 0 && status->st_uid == geteuid() &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static int open_folder(bool create)
{
    char path[PATH_MAX];
    if (!name_folder(path))
        return -1;
    if (create)
        make_folders(path);
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (folder < 0 || is_private(folder, &status))
        return folder;
    close(folder);
    return -1;
}

static bool read_entry(int file, vw_binary *binary)
{
    struct stat status;
    hash stored;
    if (!is_private(file, &status) || status.st_size <= (off_t)sizeof stored ||
        status.st_size > LARGEST_ENTRY)
        return false;
    const size_t size = (size_t)status.st_size - sizeof stored;
    char *data = malloc(size);
    if (data && read(file, data, size) == (ssize_t)size &&
        read(file, &stored, sizeof stored) == sizeof stored &&
        stored == hash_more(hash_basis, data, size)) {
        *binary = (vw_binary){data, size};
        return true;
    }
    free(data);
    return false;
}

bool vw_cache_read(const vw_cache_key *key, vw_binary *binary)
{
    const int folder = open_folder(false);
    if (folder < 0)
        return false;
    const int file = openat(folder, key->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    close(folder);
    if (file < 0)
        return false;
    const bool found = read_entry(file, binary);
    if (found)
        futimens(file, NULL); /* the time of its last use */
    close(file);
    return found;
}

/* The folder may hold a user's other files too. */
static bool is_key(const char *name)
{
    const size_t length = sizeof(vw_cache_key) - 1;
    return strspn(name, "0123456789abcdef") == length && !name[length];
}

/* Removes the entry that has lain unused for longest, if the cache is too large. */
static bool evict_one(DIR *listing)
{
    vw_cache_key oldest = {""};
    time_t oldest_time = 0;
    int64_t bytes = 0;
    struct stat status;
    rewinddir(listing);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!is_key(entry->d_name) ||
            fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        bytes += status.st_size;
        if (!*oldest.name || status.st_mtime < oldest_time) {
            memcpy(oldest.name, entry->d_name, sizeof oldest.name);
            oldest_time = status.st_mtime;
        }
    }
    return bytes > LARGEST_CACHE && unlinkat(dirfd(listing), oldest.name, 0) == 0;
}

/* Closes the folder. */
static void trim(int folder)
{
    DIR *listing = fdopendir(folder);
    if (!listing) {
        close(folder);
        return;
    }
    while (evict_one(listing))
        ;
    closedir(listing);
}

void vw_cache_write(const vw_cache_key *key, const vw_binary *binary)
{
    const int folder = open_folder(true);
    if (folder < 0)
        return;
    char draft[64];
    snprintf(draft, sizeof draft, "%s.%d", key->name, (int)gettid());
    const int file = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0) {
        const hash check = hash_more(hash_basis, binary->data, binary->size);
        const bool written = write(file, binary->data, binary->size) == (ssize_t)binary->size &&
                             write(file, &check, sizeof check) == sizeof check;
        if (close(file) != 0 || !written || renameat(folder, draft, folder, key->name) != 0)
            unlinkat(folder, draft, 0);
    }
    trim(folder);
}

typedef struct vw_loaded_kernel {
    vw_variant variant;
    void *kernel;
    struct vw_loaded_kernel *next;
} vw_loaded_kernel;

static vw_status load_or_compile(const vw_gpu *gpu, const char *source, int registers,
                                 void **kernel, vw_error *err)
{
    const vw_cache_key key = vw_cache_key_of(gpu->context.info, source);
    vw_binary cached = {0}, compiled = {0};
    const bool loaded = vw_cache_read(&key, &cached) &&
                        gpu->driver->load(&gpu->context, &cached, registers, kernel, NULL) == VW_OK;
    free(cached.data);
    if (loaded)
        return VW_OK;
    const vw_status status =
        gpu->driver->compile(&gpu->context, source, registers, kernel, &compiled, err);
    if (status == VW_OK && compiled.data)
        vw_cache_write(&key, &compiled);
    free(compiled.data);
    return status;
}

static vw_status add_kernel(vw_gpu *gpu, const vw_variant *variant, void **kernel, vw_error *err)
{
    vw_loaded_kernel *added = malloc(sizeof *added);
    char *source = vw_variant_source(variant);
    const vw_status status = added && source
                                 ? load_or_compile(gpu, source, variant->registers, kernel, err)
                                 : vw_fail(err, VW_ENOMEM, "there is no memory for a kernel");
    free(source);
    if (status != VW_OK) {
        free(added);
        return status;
    }
    *added = (vw_loaded_kernel){*variant, *kernel, gpu->kernels};
    gpu->kernels = added;
    return VW_OK;
}

vw_status vw_gpu_kernel(vw_gpu *gpu, const vw_variant *variant, void **kernel, double *seconds,
                        vw_error *err)
{
    vw_status status = VW_OK;
    pthread_mutex_lock(&gpu->lock);
    vw_loaded_kernel **link = &gpu->kernels;
    while (*link && memcmp(&(*link)->variant, variant, sizeof *variant) != 0)
        link = &(*link)->next;
    vw_loaded_kernel *known = *link;
    if (known) { /* it moves to the front, so that a repeated job's search is short */
        *link = known->next;
        known->next = gpu->kernels;
        gpu->kernels = known;
        *kernel = known->kernel;
    } else {
        const double start = vw_seconds();
        status = add_kernel(gpu, variant, kernel, err);
        *seconds += vw_seconds() - start;
    }
    pthread_mutex_unlock(&gpu->lock);
    return status;
}
