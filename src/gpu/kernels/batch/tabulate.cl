/* Fills the tables of a resizing or, with VW_TRANSPOSES, their transposes: a thread for each row.
 */
#include "gpu/kernels/batch/group.h"
#include "math/batch/table.h"

VW_BATCH_KERNEL(vw_table_job)
{
    const int row = (int)(VW_GROUP_X * VW_THREADS) + VW_THREAD;
    const vw_table_recipe recipe = VW_GROUP_Y == VW_X   ? arguments.recipe[VW_X]
                                   : VW_GROUP_Y == VW_Y ? arguments.recipe[VW_Y]
                                                        : arguments.recipe[VW_Z];
    if (!VW_TRANSPOSES && row < recipe.table.rows)
        vw_fill_table_row(tables, &recipe, row);
    if (VW_TRANSPOSES && row < recipe.transposed.rows)
        vw_fill_transposed_row(tables, &recipe, row);
}
