#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void vw_error_set(vw_error *err, vw_status status, const char *format, ...)
{
    if (!err)
        return;
    char message[sizeof err->message]; /* an argument may be the old message */
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    /* File names, headers and compiler logs may hold anything. */
    for (char *c = message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = ' ';
    err->status = status;
    memcpy(err->message, message, strlen(message) + 1);
}

vw_status vw_options_read(void *ours, size_t our_size, const void *theirs, const char *name,
                          vw_error *err)
{
    enum { LARGEST_STRUCT = 4096 };
    memset(ours, 0, our_size);
    if (!theirs)
        return VW_OK;
    const size_t their_size = *(const size_t *)theirs;
    if (their_size < sizeof(size_t) || their_size > LARGEST_STRUCT)
        return vw_fail(err, VW_EINVAL, "%s.struct_size is %zu: set it to sizeof(%s)", name,
                       their_size, name);
    for (size_t i = our_size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return vw_fail_newer_option(err, name);
    memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
    return VW_OK;
}

void vw_options_write(void *theirs, const void *ours, size_t our_size)
{
    const size_t their_size = *(const size_t *)theirs;
    const size_t shared = their_size < our_size ? their_size : our_size;
    if (shared > sizeof(size_t))
        memcpy((char *)theirs + sizeof(size_t), (const char *)ours + sizeof(size_t),
               shared - sizeof(size_t));
}
