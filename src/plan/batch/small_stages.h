/* The stages that cost next to nothing on the host, where the CPU and the reference share them.
 * They are compiled in the precision of the file that includes them. */
#ifndef VW_PLAN_BATCH_SMALL_STAGES_H
#define VW_PLAN_BATCH_SMALL_STAGES_H

#include "math/batch/voxel.h"
#include "plan/batch/stage.h"

#include <string.h>

static inline void vw_fill_tables(const vw_batch_stage *stage)
{
    char *tables = stage->tensor[VW_TABLES].data;
    for (const vw_table_recipe *recipe = stage->tables.recipe; recipe < stage->tables.recipe + 3;
         recipe++) {
        for (int row = 0; stage->kind == VW_BATCH_TABULATE && row < recipe->table.rows; row++)
            vw_fill_table_row(tables, recipe, row);
        for (int row = 0; stage->kind == VW_BATCH_TRANSPOSE && row < recipe->transposed.rows; row++)
            vw_fill_transposed_row(tables, recipe, row);
    }
}

static inline void vw_clear_image(const vw_batch_stage *stage)
{
    const vw_tensor *image = &stage->tensor[VW_IMAGE];
    memset((char *)image->data + image->offset, 0,
           (size_t)(vw_tensor_count(image) * vw_size_of(image->type)));
}

static inline void vw_sum_partials(const vw_batch_stage *stage)
{
    const vw_batch batch = vw_batch_of(stage);
    for (int item = 0; item < stage->tensor[VW_MATRIX].size[VW_FRAME]; item++)
        for (int entry = 0; entry < VW_MATRIX_ENTRIES; entry++) {
            const vw_real *partials =
                (const vw_real *)vw_channel_of(&batch, VW_PARTIALS, item, entry);
            double sum = 0;
            for (int i = 0; i < stage->job.partial_count; i++)
                sum += partials[i];
            vw_set_matrix_entry(&batch, item, entry, (vw_real)sum);
        }
}

#endif
