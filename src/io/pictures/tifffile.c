/* The description that Python's tifffile writes: {"shape": [5, 30, 64, 64], "axes": "TZYX"}. */
#include "io/pictures/stack.h"

#include <string.h>

enum { MOST_AXES = 32 };

/* Finds the axes that run across pages: the first ones, whose sizes multiply to the count of
 * pages. Returns how many they are, or 0 if the shape does not fit the file. */
static int read_outer_sizes(const char *text, int64_t pages, int64_t size[MOST_AXES])
{
    const char *cursor = strchr(text, ':') + 1;
    int count = 0;
    for (char before = '['; pages > 1; before = ',') {
        if (count == MOST_AXES || !vw_scan_char(&cursor, before) ||
            !vw_scan_integer(&cursor, &size[count]) || size[count] < 1 || pages % size[count] != 0)
            return 0;
        pages /= size[count++];
    }
    return count;
}

static void read_letters(const char *text, char letters[MOST_AXES + 1])
{
    static const char key[] = "\"axes\":";
    const char *cursor = strstr(text, key);
    if (cursor) {
        cursor += strlen(key);
        vw_scan_word(&cursor, letters, MOST_AXES + 1);
    }
}

vw_status vw_tifffile_parse(const char *text, const vw_pages *pages, const vw_listener *listener,
                            vw_stack *stack, vw_error *err)
{
    if (strstr(text, "\"truncated\": true"))
        return vw_fail(err, VW_EFORMAT,
                       "tifffile listed only the first page; save it without truncate=True");
    int64_t outer[MOST_AXES], size[VW_STACK_AXES] = {1, 1, 1};
    char letters[MOST_AXES + 1] = "";
    const int count = read_outer_sizes(text, pages->count, outer);
    read_letters(text, letters);

    int order[VW_STACK_AXES], placed = 0;
    for (int i = count - 1; i >= 0; i--) {
        const char letter = vw_lower_case(letters[i]);
        const int axis = letter == 'c' ? VW_CHANNELS : letter == 't' ? VW_TIMES : VW_SLICES;
        if (outer[i] == 1)
            continue;
        if (size[axis] > 1) {
            vw_warn(listener,
                    "the pages run along several axes, which are read as one of slices; name them "
                    "when saving, as in tifffile's metadata={'axes': 'TZYX'}");
            return VW_OK;
        }
        size[axis] = outer[i];
        order[placed++] = axis;
    }
    if (placed == 0)
        return VW_OK;
    for (int axis = 0; axis < VW_STACK_AXES; axis++)
        if (size[axis] == 1)
            order[placed++] = axis;
    memcpy(stack->size, size, sizeof size);
    VW_TRY(vw_stack_clear_pages(stack, err));
    vw_stack_assign(stack, order, (const int64_t[VW_STACK_AXES]){0}, 0, pages->count);
    return VW_OK;
}
