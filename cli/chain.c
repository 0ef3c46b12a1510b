#include "chain.h"

#include "files.h"
#include "geometry.h"
#include "messages.h"

/* 3, unless the chain starts with the numbers of a plane. */
static int ndim_of_numbers(const arguments *args)
{
    const setting *first = arg_of_group(args, GROUP_TRANSFORM);
    const bool is_planar =
        first && (first->id == OPT_MATRIX ? first->count == 2 * 3 || first->count == 3 * 3
                                          : first->count == 2);
    return is_planar ? 2 : 3;
}

vw_status chain_open(const arguments *args, option_id like_flag, chain *flags, vw_error *err)
{
    TRY(open_flag_file(args, like_flag, &flags->like, err));
    if (flags->like)
        flags->grid = vw_reader_info(flags->like)->grid;
    else
        TRY(read_first_file(args, &(chain_ends){.own_grid = &flags->grid}, &flags->first, err));
    flags->has_grid = flags->grid.ndim != 0;
    if (!flags->has_grid)
        flags->grid =
            vw_grid_of_size(flags->first ? vw_transform_ndim(flags->first) : ndim_of_numbers(args),
                            (int64_t[]){1, 1, 1});
    return VW_OK;
}

vw_status chain_need_grid(const chain *flags, const char *purpose, vw_error *err)
{
    return flags->has_grid
               ? VW_OK
               : fail(err, VW_EINVAL, "%s needs a grid; name an image with --like", purpose);
}

vw_status chain_build(const arguments *args, chain *flags, vw_error *err)
{
    if (arg_find(args, OPT_ROTATE))
        TRY(chain_need_grid(flags, "the centre of --rotate", err));
    const chain_ends ends = {.like = header_of(flags->like), .first = flags->first};
    TRY(vw_transform_create(flags->grid.ndim, &flags->transform, err));
    return append_transform_flags(args, &flags->grid, &ends, flags->transform, err);
}

void chain_free(chain *flags)
{
    vw_transform_free(flags->transform);
    vw_transform_free(flags->first);
    vw_reader_close(flags->like);
}
