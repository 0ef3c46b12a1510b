#include "gpu/compile/nvrtc.h"

#include "core/error.h"
#include "core/symbols.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* clang-format off */
#define NVRTC_FUNCTIONS(apply)                                                                   \
    apply(int, nvrtcVersion, (int *major, int *minor))                                           \
    apply(int, nvrtcGetNumSupportedArchs, (int *count))                                          \
    apply(int, nvrtcGetSupportedArchs, (int *capabilities))                                      \
    apply(int, nvrtcCreateProgram, (void **program, const char *source, const char *name,        \
                                    int count, const char **headers, const char **names))        \
    apply(int, nvrtcDestroyProgram, (void **program))                                            \
    apply(int, nvrtcCompileProgram, (void *program, int count, const char *const *options))      \
    apply(int, nvrtcGetProgramLogSize, (void *program, size_t *size))                            \
    apply(int, nvrtcGetProgramLog, (void *program, char *log))                                   \
    apply(int, nvrtcGetCUBINSize, (void *program, size_t *size))                                 \
    apply(int, nvrtcGetCUBIN, (void *program, char *code))                                       \
    apply(int, nvrtcGetPTXSize, (void *program, size_t *size))                                   \
    apply(int, nvrtcGetPTX, (void *program, char *code))
/* clang-format on */

static struct {
    NVRTC_FUNCTIONS(VW_DECLARE_SYMBOL)
} api;

enum { OLDEST_MAJOR = 11 };

static void *open_first_match(const char *pattern, char folder[PATH_MAX])
{
    glob_t matches;
    void *library = NULL;
    if (glob(pattern, 0, NULL, &matches) == 0) {
        for (size_t i = 0; i < matches.gl_pathc && !library; i++) {
            const char *path = matches.gl_pathv[i];
            library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
            snprintf(folder, PATH_MAX, "%.*s", (int)(strrchr(path, '/') - path), path);
        }
    }
    globfree(&matches);
    return library;
}

static void *open_under(const char *root, const char *folders, const char *name, int major)
{
    char pattern[PATH_MAX + 64], folder[PATH_MAX];
    if (!root || *root != '/')
        return NULL;
    snprintf(pattern, sizeof pattern, "%s/%s/%s", root, folders, name);
    void *library = open_first_match(pattern, folder);
    if (library) { /* NVRTC opens its builtins by name, off the loader's path */
        snprintf(pattern, sizeof pattern, "%s/libnvrtc-builtins.so.%d.*", folder, major);
        open_first_match(pattern, folder);
    }
    return library;
}

/* Looks on the loader's path, in toolkits, and among the packages that PyTorch and CuPy bring. */
static void *open_major(int major)
{
    static const char packages[] = "lib/python3*/site-packages/nvidia/*/lib";
    char name[32], beside_us[PATH_MAX] = "";
    snprintf(name, sizeof name, "libnvrtc.so.%d%s", major, major == 11 ? ".2" : "");
    Dl_info self;
    if (dladdr(&api, &self) && realpath(self.dli_fname, beside_us))
        *strrchr(beside_us, '/') = '\0';
    const struct {
        const char *root, *folders;
    } places[] = {
        {secure_getenv("CUDA_HOME"), "lib64"},  {secure_getenv("CUDA_PATH"), "lib64"},
        {beside_us, "../nvidia/*/lib"},         {secure_getenv("VIRTUAL_ENV"), packages},
        {secure_getenv("CONDA_PREFIX"), "lib"}, {secure_getenv("CONDA_PREFIX"), packages},
        {"/usr/local", "cuda*/lib64"},          {"/opt", "cuda*/lib64"},
    };
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    for (int i = 0; i < VW_COUNT(places) && !library; i++)
        library = open_under(places[i].root, places[i].folders, name, major);
    return library;
}

/* The newest capability up to `wanted` that the compiler knows, or 0. */
static int nearest_capability(int wanted)
{
    int known[256], count = 0, nearest = 0;
    if (api.nvrtcGetNumSupportedArchs(&count) != 0 || count > VW_COUNT(known) ||
        api.nvrtcGetSupportedArchs(known) != 0)
        return 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= wanted && known[i] > nearest)
            nearest = known[i];
    return nearest;
}

static vw_status fail_too_new(int capability, vw_error *err)
{
    return vw_fail(err, VW_EDEVICE,
                   "this NVRTC is too new for a card of compute capability %d.%d; install an older "
                   "one, or use the card through opencl",
                   capability / 10, capability % 10);
}

vw_status vw_nvrtc_load(int cuda_major, int capability, int *version, vw_error *err)
{
    const vw_symbol symbols[] = {NVRTC_FUNCTIONS(VW_LIST_SYMBOL)};
    bool has_newer = false;
    for (int major = cuda_major; major >= OLDEST_MAJOR; major--) {
        void *library = open_major(major);
        int own_major, own_minor;
        if (!library || vw_load_symbols(library, symbols, VW_COUNT(symbols)) ||
            api.nvrtcVersion(&own_major, &own_minor) != 0)
            continue;
        *version = 100 * own_major + own_minor;
        if (nearest_capability(capability))
            return VW_OK;
        has_newer = true;
    }
    if (has_newer)
        return fail_too_new(capability, err);
    return vw_fail(err, VW_EDEVICE,
                   "NVRTC (libnvrtc.so, 11.2 to %d) is missing; install the CUDA toolkit, set "
                   "CUDA_HOME to one, or use the card through opencl",
                   cuda_major);
}

static vw_status fetch(void *program, int (*get_size)(void *, size_t *), int (*get)(void *, char *),
                       vw_binary *fetched, vw_error *err)
{
    *fetched = (vw_binary){0};
    size_t size;
    if (get_size(program, &size) == 0) {
        char *data = malloc(size);
        if (!data)
            return vw_fail(err, VW_ENOMEM, "there is no memory for a compiled kernel");
        if (get(program, data) == 0) {
            *fetched = (vw_binary){data, size};
            return VW_OK;
        }
        free(data);
    }
    return vw_fail(err, VW_EDEVICE, "NVRTC does not hand over what it compiled");
}

vw_status vw_nvrtc_compile(const char *source, int capability, vw_binary *binary, vw_error *err)
{
    const int known = nearest_capability(capability);
    if (!known)
        return fail_too_new(capability, err);
    char target[48];
    snprintf(target, sizeof target, "--gpu-architecture=%s_%d",
             known == capability ? "sm" : "compute", known);
    /* Hexadecimal floats need C++17, which is the default only from NVRTC 12 on. */
    const char *const options[] = {target, "--fmad=false", "--std=c++17", "--disable-warnings"};
    void *program;
    if (api.nvrtcCreateProgram(&program, source, "voxwarp.cu", 0, NULL, NULL) != 0)
        return vw_fail(err, VW_EDEVICE, "NVRTC does not start");
    vw_status status;
    if (api.nvrtcCompileProgram(program, VW_COUNT(options), options) != 0) {
        vw_binary log;
        fetch(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog, &log, NULL);
        status = vw_fail(err, VW_EDEVICE, "NVRTC failed: %s", log.data ? log.data : "no log");
        free(log.data);
    } else if (known == capability) {
        status = fetch(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN, binary, err);
    } else {
        status = fetch(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX, binary, err);
    }
    api.nvrtcDestroyProgram(&program);
    return status;
}
