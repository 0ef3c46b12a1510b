#include "shortage.h"

#include <execinfo.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { TABLE_SIZE = 1 << 14, DEEPEST_CHAIN = 64, VISITS_TOLD_APART = 3 };

typedef struct tally {
    uint64_t key[TABLE_SIZE];
    int count[TABLE_SIZE];
} tally;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static shortage current;
static int64_t requests;
static uint64_t struck_at;
static tally visits, strikes;
static _Atomic int64_t held;

/* Returns how often the key has now been counted. */
static int count_in(tally *table, uint64_t key)
{
    for (uint64_t step = 0; step < TABLE_SIZE; step++) {
        const uint64_t slot = (key + step) % TABLE_SIZE;
        if (!table->count[slot] || table->key[slot] == key) {
            table->key[slot] = key;
            return ++table->count[slot];
        }
    }
    abort();
}

static uint64_t mix(uint64_t hash, uint64_t number)
{
    hash = (hash ^ number) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

/* Only the calls inside this library count, so that it does not matter who asks. */
static uint64_t place_of_request(void)
{
    extern __attribute__((visibility("hidden"))) const char __ehdr_start[], __etext[];
    void *chain[DEEPEST_CHAIN];
    uint64_t hash = 1;
    for (int i = backtrace(chain, DEEPEST_CHAIN) - 1; i >= 0; i--) {
        const uintptr_t call = (uintptr_t)chain[i];
        if (call >= (uintptr_t)__ehdr_start && call < (uintptr_t)__etext)
            hash = mix(hash, call);
    }
    const int visit = count_in(&visits, hash);
    return mix(hash, visit < VISITS_TOLD_APART ? visit : VISITS_TOLD_APART) | 1;
}

static bool strikes_now(void)
{
    if (struck_at)
        return current.lasts;
    const uint64_t place = place_of_request();
    if (current.request ? ++requests == current.request
        : current.place ? place == current.place
                        : count_in(&strikes, place) == 1)
        struck_at = place;
    return struck_at != 0;
}

bool refused(resource wanted)
{
    pthread_mutex_lock(&lock);
    const bool is_struck = (current.of & wanted) && strikes_now();
    const int signal = current.signal;
    pthread_mutex_unlock(&lock);
    if (is_struck && signal)
        raise(signal);
    return is_struck && !signal;
}

void shortage_begin(const shortage *wanted)
{
    pthread_mutex_lock(&lock);
    current = *wanted;
    requests = 0;
    struck_at = 0;
    visits = (tally){0};
    pthread_mutex_unlock(&lock);
}

uint64_t shortage_end(void)
{
    pthread_mutex_lock(&lock);
    current.of = 0;
    const uint64_t place = struck_at;
    pthread_mutex_unlock(&lock);
    return place;
}

void note_held(int change)
{
    held += change;
}

int64_t count_held(void)
{
    return held;
}

__attribute__((constructor)) static void begin_from_environment(void)
{
    char *text = getenv("SHORTAGE");
    if (!text)
        return;
    shortage wanted = {.of = (unsigned)strtol(text, &text, 10)};
    wanted.request = strtol(text, &text, 10);
    wanted.lasts = strtol(text, &text, 10);
    shortage_begin(&wanted);
}

__attribute__((destructor)) static void write_log(void)
{
    const bool struck = shortage_end() != 0;
    const char *path = getenv("SHORTAGE_LOG");
    FILE *log = path ? fopen(path, "w") : NULL;
    if (!log)
        return;
    fprintf(log, "%d %" PRId64 "\n", struck, count_held());
    fclose(log);
}
