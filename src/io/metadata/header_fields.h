/* What of an input's header goes into an output: the notes and extensions that still hold. */
#ifndef VW_IO_METADATA_HEADER_FIELDS_H
#define VW_IO_METADATA_HEADER_FIELDS_H

#include "io/metadata/metadata.h"

typedef struct vw_note {
    const char *name, *value;
    bool is_lost; /* until a format has written it */
} vw_note;

/* Starts zeroed. */
typedef struct vw_notes {
    vw_note *items; /* each name once */
    size_t count;
    vw_text pairs;      /* what those point into */
    vw_text extensions; /* a format that writes them sets the length to 0 */
} vw_notes;

struct vw_writing;

/* Sets a writing's `notes`, and its `like`, from its options. */
vw_status vw_notes_choose(struct vw_writing *writing, vw_error *err);

/* The note of this name, or NULL. */
vw_note *vw_note_named(const vw_notes *notes, const char *name);

/* The note "channel3_name" for channel 3 and the field "name", or NULL. */
vw_note *vw_channel_note(const vw_notes *notes, int64_t channel, const char *field);

/* Warns of those that the format has not written. */
void vw_notes_warn_of_lost(const struct vw_writing *writing);

void vw_notes_release(vw_notes *notes);

#endif
