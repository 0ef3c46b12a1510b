/* What the command says on standard error. A failure travels up to main in a vw_error, as the
 * library's do, and is printed there once. VW_EINVAL stands for wrong usage. */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include <voxwarp/voxwarp.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Returns a failed status to the caller. */
#define TRY(call)                          \
    do {                                   \
        const vw_status outcome_ = (call); \
        if (outcome_ != VW_OK)             \
            return outcome_;               \
    } while (0)

void set_error(vw_error *err, vw_status status, const char *format, ...) PRINTF_LIKE(3);

/* Describes a failure and yields its status. A macro, so that analysers see that it is no VW_OK. */
#define fail(err, status, ...) (set_error(err, status, __VA_ARGS__), (status))

/* Passes `status` on. If it is a failure, its message now starts with the flag or file at fault. */
vw_status blame(const char *culprit, vw_status status, vw_error *err);

typedef enum verbosity { QUIET, NORMAL, VERBOSE } verbosity;
void set_verbosity(verbosity level);

void print_error(const vw_error *err);
void print_warning(const char *format, ...) PRINTF_LIKE(1); /* unless -q */
void print_note(const char *format, ...) PRINTF_LIKE(1);    /* unless -q */
void print_detail(const char *format, ...) PRINTF_LIKE(1);  /* under -v */

/* A line that replaces the last such line, and that any other message erases. It shows only on a
 * terminal, and not under -q. */
void show_status_line(const char *text);
void erase_status_line(void);

/* Adds to the string in `text`, as far as `size` bytes allow. */
void append(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3);

/* These print JSON values on standard output. */
void json_print_string(const char *text);

/* With as few digits as read back exactly. */
void json_print_number(double number);

void json_print_numbers(const double *numbers, int count);

#endif
