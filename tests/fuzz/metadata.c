/* Metadata as text, and what the writers make of any name and value. */
#include "harness.h"

#include <stdlib.h>
#include <string.h>

static char *text_of(const vw_metadata *metadata)
{
    const size_t room = vw_metadata_to_text(metadata, NULL, 0) + 1;
    char *text = malloc(room);
    require(text && vw_metadata_to_text(metadata, text, room) == strlen(text));
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_save("in", data, 0);
    char *given = strndup((const char *)data, size);
    vw_metadata *metadata, *again;
    require(given && vw_metadata_from_text(given, &metadata, NULL) == VW_OK);
    char *text = text_of(metadata);
    require(vw_metadata_from_text(text, &again, NULL) == VW_OK);
    char *text_again = text_of(again);
    require(strcmp(text, text_again) == 0);

    float values[2 * 2 * 2 * 3] = {1, 2, 3};
    const vw_image_info info = {vw_grid_of_size(3, (int64_t[]){2, 2, 2}), VW_FLOAT32,
                                .components = size % 2 ? 3 : 1};
    fuzz_write_back(&(vw_image){info, vw_buffer_packed(values, &info)}, metadata);
    free(text_again);
    free(text);
    free(given);
    vw_metadata_free(again);
    vw_metadata_free(metadata);
    return 0;
}
