/* A Python process that handles a format for the command: python/voxwarp/_assistant.py.
 *
 * The command that pip installs names its interpreter in VOXWARP_PYTHON. Bytes go both ways through
 * a socket. The assistant's come in messages, between which it may warn or fail. */
#ifndef CLI_PYTHON_ASSISTANT_H
#define CLI_PYTHON_ASSISTANT_H

#include <voxwarp/voxwarp.h>

typedef struct assistant assistant;

bool assistant_is_available(void);

/* `part` picks one of several images under the path, and may be NULL. Warnings are printed with the
 * path in front, which must outlive the assistant. */
vw_status assistant_start(const char *format, const char *path, const char *part,
                          assistant **started, vw_error *err);

vw_status assistant_send(assistant *self, const void *bytes, int64_t count, vw_error *err);
vw_status assistant_receive(assistant *self, void *bytes, int64_t count, vw_error *err);

/* Ends the process, whatever it is doing. Accepts NULL. */
void assistant_stop(assistant *self);

#endif
