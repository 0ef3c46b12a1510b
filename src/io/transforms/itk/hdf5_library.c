#include "io/transforms/itk/hdf5_library.h"

#include "core/symbols.h"

#include <pthread.h>
#include <stdlib.h>

static vw_hdf5 api;
static bool loaded;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* The program may use the same library, so its way of reporting errors is put back. */
static H5E_auto2_t their_printer;
static void *their_context;

#define LIST_SYMBOL(name) {#name, &api.name},
static const vw_symbol symbols[] = {VW_HDF5_SYMBOLS(LIST_SYMBOL)};

/* The library of this build, or else one from 2.0 down to 1.10 by Debian's name or the usual. */
static void *open_library(int mode)
{
    static const char *const names[] = {
        VW_HDF5_PATH,     "libhdf5_serial.so.320", "libhdf5.so.320",        "libhdf5_serial.so.310",
        "libhdf5.so.310", "libhdf5.so.200",        "libhdf5_serial.so.103", "libhdf5.so.103"};
    const char *chosen = getenv("VOXWARP_HDF5_LIBRARY");
    if (chosen && *chosen)
        return dlopen(chosen, mode);
    void *library = NULL;
    for (int i = 0; i < VW_COUNT(names) && !library; i++)
        library = dlopen(names[i], mode);
    return library;
}

static vw_status load(vw_error *err)
{
    void *theirs = open_library(RTLD_LAZY | RTLD_NOLOAD);
    void *library = theirs ? theirs : open_library(RTLD_LAZY);
    if (!library || vw_load_symbols(library, symbols, VW_COUNT(symbols)))
        return vw_fail(err, VW_EFORMAT,
                       "reading .h5 needs the HDF5 library, which cannot be loaded; install "
                       "libhdf5-dev (hdf5 in conda and Fedora), or give the path of libhdf5.so in "
                       "VOXWARP_HDF5_LIBRARY");
    if (!theirs) /* at exit, it would print about what a damaged file made it leak */
        api.H5dont_atexit();
    if (api.H5open() < 0)
        return vw_fail(err, VW_EIO, "the HDF5 library failed to start");
    loaded = true;
    return VW_OK;
}

static void lock(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static void guard_forks(void)
{
    pthread_atfork(lock, unlock, unlock);
}

vw_status vw_hdf5_enter(const vw_hdf5 **hdf5, vw_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    lock();
    const vw_status status = loaded ? VW_OK : load(err);
    if (status != VW_OK) {
        unlock();
        return status;
    }
    api.H5Eget_auto2(H5E_DEFAULT, &their_printer, &their_context);
    api.H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    *hdf5 = &api;
    return VW_OK;
}

void vw_hdf5_leave(void)
{
    api.H5Eset_auto2(H5E_DEFAULT, their_printer, their_context);
    unlock();
}
