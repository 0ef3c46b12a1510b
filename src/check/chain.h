/* Random transforms for vw_check. */
#ifndef VW_CHECK_CHAIN_H
#define VW_CHECK_CHAIN_H

#include "check/layout.h"

enum { VW_CHECK_MAX_FIELDS = 3, VW_CHECK_MAX_FRAMES = 3 };

typedef struct vw_check_link {
    vw_interp interp;
    vw_type type;
    enum { VW_ON_OUTPUT_GRID, VW_ON_COARSER_GRID, VW_ON_TILTED_GRID } grid;
    bool has_bulk, follows_matrix;
    bool is_rectilinear; /* then it has nodes in place of vectors */
} vw_check_link;

typedef struct vw_check_chain {
    vw_check_link links[VW_CHECK_MAX_FIELDS];
    int link_count;
    bool moves_frames;
    bool non_finite; /* some vectors are NaN or infinite */

    vw_guarded fields[VW_CHECK_MAX_FIELDS];
    vw_transform *transform;
    double frame_matrices[VW_CHECK_MAX_FRAMES * 12];
} vw_check_chain;

void vw_check_chain_choose(vw_check_chain *chain, int link_count, vw_random *random);

/* Makes the fields around an output grid, and puts the chain into `options`. */
vw_status vw_check_chain_make(vw_check_chain *chain, const vw_grid *output, int64_t frames,
                              bool scrambled, vw_random *random, vw_resample_options *options,
                              vw_error *err);
void vw_check_chain_release(vw_check_chain *chain);

#endif
