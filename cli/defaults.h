/* What the input's values are, by which the library chooses what no flag names. */
#ifndef CLI_DEFAULTS_H
#define CLI_DEFAULTS_H

#include "arguments.h"

#include <voxwarp/io.h>

typedef struct input_values {
    vw_value_kind kind;
    bool is_from_voxels; /* neither a flag nor the header told the kind */
    bool is_marked_as_labels;
} input_values;

/* Whether the file says where its voxels lie. NULL stands for raw frames, which do not. */
bool has_geometry(const vw_reader *reader);

/* Finds the kind from the flags, the header or, if `looks`, the voxels. `input` is NULL for raw
 * frames. */
vw_status find_kind(const arguments *args, vw_reader *input, bool looks, input_values *found,
                    vw_error *err);

/* Gives the options the kind of values, their colours, the rule for ties and the fill value of
 * `fill_flag`. They have their missing data already. The voxels are looked at only if the command
 * `needs_kind`, or the fill value or a pyramid does. */
vw_status describe_values(const arguments *args, vw_reader *input, const vw_image_info *info,
                          option_id fill_flag, bool needs_kind, vw_resample_options *options,
                          input_values *found, vw_error *err);

/* Whether the output is a store that needs the kind: it gets a pyramid, or lies among labels. */
bool makes_pyramid(const arguments *args, const vw_reader *input);

/* Whether the flags have the command blend values, even if they are labels. */
bool blends_values(const arguments *args);

/* Whether an input with a palette is to be read as its colours, and not as indices. */
bool needs_colours(const arguments *args);

/* The kind of the output's values, for its header and its pyramid; or unknown. */
vw_value_kind kind_of_output(const arguments *args, input_values input);

/* These print a note if a look at the voxels has changed a default. `method` is the flag that the
 * user could have given, such as "--interp label". */
void tell_of_labels(const arguments *args, input_values found, const char *method);
void tell_of_air(const arguments *args, input_values found, const vw_resample_options *options,
                 const vw_plan *plan);

#endif
