/* A driver in CUDA's place that runs nothing, and counts its calls. It has an integrated GPU with a
 * hundredth of an H100's speed, which holds all buffers, and then a discrete one. */
#ifndef VW_TESTS_STAND_IN_H
#define VW_TESTS_STAND_IN_H

typedef struct stand_in_tally {
    int launches, events;
    int others; /* calls that allocate, copy or wait, which would spoil a capture as events do */
} stand_in_tally;

extern stand_in_tally stand_in_calls;

/* Their addresses serve as streams. */
extern int captured_stream, plain_stream;

#endif
