/* <voxwarp/sample.h> through NVRTC, which takes no GPU. What it compiles to is held to the header's
 * promises. */
#include "../engine/support.h"
#include "gpu/compile/nvrtc.h"

#include <voxwarp/sample_text.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { UNKNOWN_CARD = 999 /* for which the result is PTX */ };

static const char kernel_text[] =
    "extern \"C\" __global__ void probe(vw_voxels voxels, vw_mask mask, cudaTextureObject_t "
    "texture,\n"
    "                                 float x, float y, float z, float *value, float4 *colour)\n"
    "{\n"
    "    value[0] = vw_sample_3d(&voxels, VW_NEAREST, x, y, z);\n"
    "    value[1] = vw_sample_masked_1d(&voxels, &mask, VW_CUBIC, x);\n"
    "    value[2] = vw_sample_texture_3d(&voxels, texture, VW_CUBIC, x, y, z);\n"
    "    colour[0] = vw_sample_rgba_1d(&voxels, VW_LINEAR, x);\n"
    "    colour[1] = vw_sample_rgba8_2d(&voxels, VW_LINEAR, x, y);\n"
    "    colour[2] = vw_sample_texture_rgba_2d(&voxels, texture, VW_CUBIC, x, y);\n"
    "}\n";

static int count_of(const char *text, const char *word)
{
    int count = 0;
    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

static void it_compiles_to_few_loads_and_fetches(void **state)
{
    (void)state;
    need_nvrtc(NEWEST_CUDA, HOPPER);
    static char source[sizeof vw_sample_text + sizeof kernel_text];
    snprintf(source, sizeof source, "%s%s", vw_sample_text, kernel_text);
    vw_binary ptx;
    assert_ok(vw_nvrtc_compile(source, UNKNOWN_CARD, &ptx, &error));
    assert_int_equal(count_of(ptx.data, ".f64"), 0);
    /* One load a voxel. The masked cubic reads values and masks for 2 taps, and 4 coefficients. */
    const int nearest = 1, masked = 2 * 2 + 4, masked_unfiltered = 4 * 2, rgba = 2, rgba8 = 4;
    assert_int_equal(count_of(ptx.data, "ld.global"),
                     nearest + masked + masked_unfiltered + rgba + rgba8);
    assert_int_equal(count_of(ptx.data, "tex.2d"), 4);
    assert_int_equal(count_of(ptx.data, "tex.3d"), 8);
    free(ptx.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_compiles_to_few_loads_and_fetches)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
