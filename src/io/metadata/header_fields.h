/* What of an input's header goes into an output: the notes and extensions that still hold. */
#ifndef VW_IO_METADATA_HEADER_FIELDS_H
#define VW_IO_METADATA_HEADER_FIELDS_H

#include "io/format.h"

/* Sets a writing's `notes`, and its `like`, from its options. */
vw_status vw_notes_choose(vw_writing *writing, vw_error *err);

/* Warns of those that the format has not written. */
void vw_notes_warn_of_lost(const vw_writing *writing);

void vw_notes_release(vw_notes *notes);

#endif
