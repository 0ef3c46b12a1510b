/* Apart from support.c, which is also linked where libvoxwarp's insides are hidden. */
#include "gpu/compile/nvrtc.h"
#include "support.h"

#include <stdlib.h>

void need_nvrtc(void)
{
    enum { NEWEST_CUDA = 20 };
    int version;
    if (vw_nvrtc_load(NEWEST_CUDA, &version, &error) == VW_OK)
        return;
    if (getenv("VOXWARP_TEST_ALL"))
        fail_msg("%s", error.message);
    skip();
}
