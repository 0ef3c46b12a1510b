/* The transform flags of a command that applies them to no image. */
#ifndef CLI_CHAIN_H
#define CLI_CHAIN_H

#include "arguments.h"

#include <voxwarp/io.h>

/* Starts zeroed. Release it with chain_free, after a failure too. */
typedef struct chain {
    vw_reader *like; /* or NULL */
    /* That of --like, or else of the first file. Without either, only its dimensions count. */
    vw_grid grid;
    bool has_grid;
    vw_transform *first; /* what the first file holds */
    vw_transform *transform;
} chain;

/* Finds the grid. `like_flag` is the command's own --like. */
vw_status chain_open(const arguments *args, option_id like_flag, chain *flags, vw_error *err);

/* Makes the transform, with lengths in the grid's unit. */
vw_status chain_build(const arguments *args, chain *flags, vw_error *err);

/* Fails without a grid. `purpose` names what needs it. */
vw_status chain_need_grid(const chain *flags, const char *purpose, vw_error *err);

void chain_free(chain *flags);

#endif
