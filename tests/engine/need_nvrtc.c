/* Apart from support.c, which is also linked where libvoxwarp's insides are hidden. */
#include "gpu/compile/nvrtc.h"
#include "support.h"

#include <stdlib.h>

int need_nvrtc(int cuda_major, int capability)
{
    int version = 0;
    if (vw_nvrtc_load(cuda_major, capability, &version, &error) == VW_OK)
        return version;
    if (getenv("VOXWARP_TEST_ALL"))
        fail_msg("%s", error.message);
    skip();
    return 0;
}
