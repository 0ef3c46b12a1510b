/* Bytes to read: a file, or a decoder stacked on another stream. */
#ifndef VW_IO_STREAM_H
#define VW_IO_STREAM_H

#include "io/fs/files.h"
#include "io/stream/spill_buffer.h"
#include "io/text/text.h"

enum { VW_STREAM_WINDOW = 32 << 10, VW_LONGEST_HEADER = 64 << 20 };

enum { VW_BEST_DEFLATE_RATIO = 1032 }; /* two bits for 258 bytes */

typedef struct vw_stream vw_stream;

typedef struct vw_stream_kind {
    /* Makes between 1 and `count` bytes, those at `made`, or 0 at the end. */
    vw_status (*make)(vw_stream *stream, char *bytes, int64_t count, int64_t *done, vw_error *err);
    void (*restart)(vw_stream *stream); /* optional: forgets what was decoded */
    void (*release)(vw_stream *stream); /* optional */
    int expansion;                      /* the most bytes that one byte of the parent can make */
    /* Optional: see vw_stream_check_unchanged. */
    vw_status (*check_unchanged)(const vw_stream *stream, vw_error *err);
} vw_stream_kind;

/* The first member of each kind's own struct. */
struct vw_stream {
    const vw_stream_kind *kind;
    vw_stream *parent;      /* owned; NULL for a file or a series of them */
    int64_t parent_start;   /* where the encoded bytes begin */
    int64_t length;         /* is -1 unless the stream seeks at no cost, as a regular file does */
    int64_t most_bytes;     /* an upper bound on the length */
    int64_t position;       /* the next byte to read */
    int64_t made;           /* the position after the window's last byte */
    int64_t held;           /* bytes in the window */
    bool is_substitute;     /* see vw_stream_substitute */
    bool has_old_line_ends; /* lines end in CR alone, as on the first Macs */
    char window[VW_STREAM_WINDOW];
};

vw_status vw_stream_open(const char *path, vw_stream **stream, vw_error *err);
void vw_stream_close(vw_stream *stream);

/* Replaces *stream with a decoder of what follows its position: a zeroed struct of `size` bytes. */
vw_status vw_stream_stack(vw_stream **stream, const vw_stream_kind *kind, size_t size,
                          vw_error *err);

/* Replaces *stream with one that takes over `bytes` and delivers those instead. */
vw_status vw_stream_substitute(vw_stream **stream, vw_spill_buffer *bytes, vw_error *err);

/* The decoders. */
vw_status vw_stream_inflate(vw_stream **stream, vw_error *err); /* gzip or zlib */
vw_status vw_stream_unzip_bzip2(vw_stream **stream, vw_error *err);

bool vw_is_gzip(const char *bytes, int64_t count);
bool vw_is_bzip2(const char *bytes, int64_t count);

#define vw_fail_compressed_end(err) \
    vw_fail(err, VW_EFORMAT,        \
            "the file is truncated: its compressed data end early; copy or download it again")

/* Skips bytes, and fails if the stream cannot be that long. */
vw_status vw_stream_skip(vw_stream *stream, int64_t count, vw_error *err);

/* Fails if the rest of the stream cannot hold `bytes`, before anyone allocates for them. */
vw_status vw_stream_check_room(const vw_stream *stream, int64_t bytes, vw_error *err);

/* Shows the next bytes without taking them: `wanted` (at most a window) or more, unless the
 * stream ends first. Add to `position` to take some. */
vw_status vw_stream_peek(vw_stream *stream, int64_t wanted, const char **bytes, int64_t *count,
                         vw_error *err);

/* Fails if the stream ends before `count` bytes. */
vw_status vw_stream_read(vw_stream *stream, void *bytes, int64_t count, vw_error *err);

/* Appends up to `*left` bytes, and lowers `*left` by their count. It allocates only for bytes that
 * the stream has, so a wrong size in a header does no harm. */
vw_status vw_stream_append_to(vw_stream *stream, int64_t *left, vw_text *text, vw_error *err);
/* Shorter reads are faster through the window, even if it is not all used. */
enum { VW_SHORTEST_DIRECT_READ = 256 };

bool vw_stream_is_plain_file(const vw_stream *stream);

/* Reads from a plain file, and leaves the stream as it is, so that many threads may do so. */
vw_status vw_stream_read_at(const vw_stream *stream, int64_t position, char *bytes, int64_t count,
                            vw_error *err);

/* The stamp that the stream's file had when it was opened, or 0 for a pipe or a series of files. */
vw_file_stamp vw_stream_stamp(const vw_stream *stream);

/* Fails if the file has been written to since it was opened, so that reads may mix two versions. */
vw_status vw_stream_check_unchanged(const vw_stream *stream, vw_error *err);

/* Whether the stream can go back to its start, which a pipe cannot. */
bool vw_stream_can_restart(const vw_stream *stream);

/* A pipe that is recorded from its first byte can go back. After the recording stops, it still can
 * until more is read from it. Other streams, and NULL, ignore this. */
void vw_stream_set_recording(vw_stream *stream, bool records);
bool vw_stream_is_recording(const vw_stream *stream);

/* Replaces *stream with a scratch file of its next `count` bytes, which have been verified. */
vw_status vw_stream_spool(vw_stream **stream, int64_t count, vw_error *err);

/* Replaces `line` with the next one, without its end. `found` is false at the end of the stream.
 * For headers: it fails beyond VW_LONGEST_HEADER. */
vw_status vw_stream_line(vw_stream *stream, vw_text *line, bool *found, vw_error *err);

/* Reads on from the last voxel, so that decoders reach their checksums. */
vw_status vw_stream_verify(vw_stream *stream, vw_error *err);

#endif
