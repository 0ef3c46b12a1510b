/* The commands. A file in this folder describes each one and runs it. */
#ifndef CLI_COMMANDS_COMMAND_H
#define CLI_COMMANDS_COMMAND_H

#include "arguments.h"

typedef struct example {
    const char *purpose;
    const char *words; /* what follows "voxwarp" */
} example;

/* What a command that writes an image does to the input's, and so to the truth of its header. */
typedef enum effect {
    ALTERS_VALUES = 0,
    COPIES_VALUES,
    DERIVES_VALUES /* the values become another quantity, such as a gradient */
} effect;

typedef struct command {
    const char *name;
    const char *operands[MAX_OPERANDS]; /* their names; all must be given */
    const option *operand_choices;      /* what the operands may be; NULL if they are files */
    unsigned groups;                    /* the option_groups that it takes beside the common one */
    bool leaves_out[OPTION_COUNT];      /* flags of those groups that it has no use for */
    const char *summary;                /* a line for the list of commands */
    const char *description;            /* a paragraph for its own help */
    const example *examples;            /* at least one; ends with an empty entry */
    const char *format;                 /* the extension of its output, if there is no choice */
    effect effect;
    bool takes_uneven;      /* the command accepts an input whose voxels lie unevenly */
    bool takes_chain_alone; /* it applies its transforms to no image */
    vw_status (*run)(const arguments *args, vw_error *err);
} command;

extern const command resample_command, compose_command, jacobian_command, points_command,
    sample_command, gradient_command, smooth_command, shrink_command, convert_command,
    preview_command, info_command, devices_command, check_command, ants_command,
    transformix_command, completion_command, manual_command;

/* All commands, in the order that help lists them, and then NULL. */
extern const command *const command_table[];

bool command_takes(const command *chosen, const option *flag);

/* The command's flag after `previous`, or its first if that is NULL. NULL after the last. */
const option *next_flag(const command *chosen, const option *previous);

/* Whether the command's flags follow ANTs' syntax. False for NULL. */
bool speaks_ants(const command *chosen);

/* command_usage(c).text is "voxwarp convert IN OUT [flags]". */
typedef struct usage_line {
    char text[80];
} usage_line;
usage_line command_usage(const command *chosen);

#endif
