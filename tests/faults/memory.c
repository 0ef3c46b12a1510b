/* The host's memory and threads, as libstarved gets them. */
#include "shortage.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

WRAPPED(malloc);
WRAPPED(calloc);
WRAPPED(realloc);
WRAPPED(posix_memalign);
WRAPPED(strdup);
WRAPPED(strndup);
WRAPPED(asprintf);
WRAPPED(vasprintf);
WRAPPED(realpath);
WRAPPED(opendir);
WRAPPED(fdopendir);
WRAPPED(open_memstream);
WRAPPED(free);
WRAPPED(pthread_create);
WRAPPED(deflateInit2_);
WRAPPED(inflateInit2_);

enum { MOST_BLOCKS = 1 << 16 };

/* The addresses are inverted, or LeakSanitizer would take them for references. */
static uintptr_t blocks[MOST_BLOCKS];
static int block_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *remember(void *block)
{
    if (!block)
        return NULL;
    pthread_mutex_lock(&lock);
    if (block_count == MOST_BLOCKS)
        abort();
    blocks[block_count++] = ~(uintptr_t)block;
    pthread_mutex_unlock(&lock);
    note_held(1);
    return block;
}

/* Passes over what other libraries allocated. */
static void forget(const void *block)
{
    pthread_mutex_lock(&lock);
    for (int i = block_count - 1; i >= 0; i--) {
        if (blocks[i] == ~(uintptr_t)block) {
            blocks[i] = blocks[--block_count];
            note_held(-1);
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

static bool is_out(void)
{
    if (!refused(MEMORY))
        return false;
    errno = ENOMEM;
    return true;
}

void *__wrap_malloc(size_t size)
{
    return is_out() ? NULL : remember(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return is_out() ? NULL : remember(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size)
{
    if (is_out())
        return NULL;
    forget(block);
    return remember(__real_realloc(block, size));
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size)
{
    const int failure = is_out() ? ENOMEM : __real_posix_memalign(block, alignment, size);
    if (!failure)
        remember(*block);
    return failure;
}

char *__wrap_strdup(const char *text)
{
    return is_out() ? NULL : remember(__real_strdup(text));
}

char *__wrap_strndup(const char *text, size_t most)
{
    return is_out() ? NULL : remember(__real_strndup(text, most));
}

int __wrap_vasprintf(char **text, const char *format, va_list arguments)
{
    const int length = is_out() ? -1 : __real_vasprintf(text, format, arguments);
    if (length >= 0)
        remember(*text);
    return length;
}

int __wrap_asprintf(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = __wrap_vasprintf(text, format, arguments);
    va_end(arguments);
    return length;
}

char *__wrap_realpath(const char *path, char *resolved)
{
    if (resolved)
        return __real_realpath(path, resolved);
    return is_out() ? NULL : remember(__real_realpath(path, NULL));
}

DIR *__wrap_fdopendir(int folder)
{
    return is_out() ? NULL : __real_fdopendir(folder);
}

DIR *__wrap_opendir(const char *path)
{
    return is_out() ? NULL : __real_opendir(path);
}

FILE *__wrap_open_memstream(char **text, size_t *length)
{
    return is_out() ? NULL : __real_open_memstream(text, length);
}

void __wrap_free(void *block)
{
    forget(block);
    __real_free(block);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *context)
{
    return refused(THREADS) ? EAGAIN : __real_pthread_create(thread, attributes, run, context);
}

static void *allocate_for_zlib(void *unused, unsigned count, unsigned size)
{
    (void)unused;
    return __wrap_calloc(count, size);
}

static void free_for_zlib(void *unused, void *block)
{
    (void)unused;
    __wrap_free(block);
}

static z_stream *starve(z_stream *stream)
{
    stream->zalloc = allocate_for_zlib;
    stream->zfree = free_for_zlib;
    return stream;
}

int __wrap_deflateInit2_(z_stream *stream, int level, int method, int window_bits, int memory_level,
                         int strategy, const char *version, int size)
{
    return __real_deflateInit2_(starve(stream), level, method, window_bits, memory_level, strategy,
                                version, size);
}

int __wrap_inflateInit2_(z_stream *stream, int window_bits, const char *version, int size)
{
    return __real_inflateInit2_(starve(stream), window_bits, version, size);
}
