/* The part of the harness for the descriptions of TIFF files, which only some builds parse. */
#include "harness.h"

#include "io/formats/tiff/stack.h"

#include <stdlib.h>
#include <string.h>

static void check_stack(const vw_stack *stack, const vw_pages *pages)
{
    for (int a = 0; a < VW_STACK_AXES; a++)
        require(stack->size[a] >= 1);
    const int64_t planes = vw_stack_planes(stack->size);
    require(planes <= pages->count || (!pages->count && !stack->page) ||
            (pages->more_may_follow && !stack->page));
    for (int64_t i = 0; stack->page && i < planes; i++)
        require(stack->page[i] >= 0 && stack->page[i] < pages->count);
}

static void check_warning(void *context, const char *message)
{
    (void)context;
    require(*message);
}

void fuzz_description(const uint8_t *data, size_t size)
{
    enum { PAGES, SAMPLES, FLAGS, TEXT };
    if (size < TEXT)
        return;
    const vw_pages pages = {.count = data[FLAGS] & 4 ? 0 : 1 + data[PAGES],
                            .size = {5, 4},
                            .series = data[FLAGS] & 8 ? "1" : NULL,
                            .samples = 1 + data[SAMPLES],
                            .pixel = {0.5, 2},
                            .unit_mm = data[FLAGS] & 1 ? 10 : 0,
                            .more_may_follow = (data[FLAGS] & 6) == 2 && data[PAGES] == 0};
    const vw_listener listener = {check_warning, NULL, "in"};
    char *text = strndup((const char *)data + TEXT, size - TEXT);
    require(text);
    vw_stack stack;
    vw_error err;
    if (vw_stack_of_description(text, &pages, &listener, &stack, &err) == VW_OK)
        check_stack(&stack, &pages);
    vw_stack_release(&stack);
    free(text);
}
