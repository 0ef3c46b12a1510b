/* Metadata as text: words of the form name=number. Names that this version lacks are passed over.
 */
#include "core/error.h"
#include "io/format.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t vw_metadata_to_text(const vw_metadata *metadata, char *text, size_t room)
{
    const vw_metadata none = {0}, *held = metadata ? metadata : &none;
    return (size_t)snprintf(text, room, "qform_code=%d sform_code=%d colour=%d", held->qform_code,
                            held->sform_code, held->is_colour);
}

static int number_after(const char *text, const char *name)
{
    const char *found = strstr(text, name);
    const long number = found ? strtol(found + strlen(name), NULL, 10) : 0;
    return number > 0 && number <= INT16_MAX ? (int)number : 0;
}

vw_status vw_metadata_from_text(const char *text, vw_metadata **metadata, vw_error *err)
{
    if (!text || !metadata)
        return vw_fail(err, VW_EINVAL, "vw_metadata_from_text was given NULL");
    *metadata = malloc(sizeof **metadata);
    if (!*metadata)
        return vw_fail_memory(err);
    **metadata = (vw_metadata){.qform_code = number_after(text, "qform_code="),
                               .sform_code = number_after(text, "sform_code="),
                               .is_colour = number_after(text, "colour=") != 0};
    return VW_OK;
}

void vw_metadata_free(vw_metadata *metadata)
{
    free(metadata);
}
