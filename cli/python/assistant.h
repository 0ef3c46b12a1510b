/* A Python process that handles a format for the command: python/voxwarp/_io/_assistant.py.
 *
 * The command that pip installs names its interpreter in VOXWARP_PYTHON. Bytes go both ways through
 * a socket. Ours start with settings. The assistant's come in messages, between which it may warn,
 * report progress or fail. */
#ifndef CLI_PYTHON_ASSISTANT_H
#define CLI_PYTHON_ASSISTANT_H

#include "arguments.h"

typedef struct assistant assistant;

typedef enum assistant_role { ASSISTANT_READS, ASSISTANT_WRITES } assistant_role;

bool assistant_is_available(void);

/* Starts it, with its share of --threads and --max-memory. Warnings are printed with the path in
 * front, which must outlive the assistant. Stop it after a failure too. */
vw_status assistant_start(const arguments *args, assistant_role role, const char *format,
                          const char *path, assistant **started, vw_error *err);

/* A name may be set several times. A NULL text sets nothing. */
vw_status assistant_set(assistant *self, const char *name, const char *text, vw_error *err);
vw_status assistant_set_number(assistant *self, const char *name, int64_t number, vw_error *err);
vw_status assistant_end_settings(assistant *self, vw_error *err);

vw_status assistant_send(assistant *self, const void *bytes, int64_t count, vw_error *err);
vw_status assistant_receive(assistant *self, void *bytes, int64_t count, vw_error *err);

/* Receives the one byte that ends a long step, under a progress bar with this label. */
vw_status assistant_await(assistant *self, const char *label, vw_error *err);

/* Notes what it needs from now on: Python itself, and room to work on chunks of this size. */
void assistant_reserve(assistant *self, int64_t chunk_bytes);

/* That, for all that are running. */
int64_t assistants_bytes(void);

/* Ends the process, whatever it is doing. One that writes first tidies up. Accepts NULL. */
void assistant_stop(assistant *self);

#endif
