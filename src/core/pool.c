#include "core/pool.h"

#include "core/system.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

/* One call of vw_parallel_for. It lives on the caller's stack. */
typedef struct batch {
    vw_task_fn task;
    void *context;
    int64_t count;
    _Atomic int64_t next_task;
    int seats, seats_taken; /* for helpers, that is, the pool's threads */
    _Atomic int helpers_busy;
    struct batch *next;
} batch;

static struct {
    pthread_mutex_t lock; /* guards all but next_task */
    pthread_cond_t batch_posted, helper_left;
    batch *batches;
    int helpers;
    _Atomic int posts; /* changes with each batch */
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER,
          .batches = NULL};

/* Batches often follow each other closely, and waking a thread can take longer than one lasts. So a
 * thread that must wait first spins this long. */
static const double spin_seconds = 2e-4;

static void relax(void)
{
    for (int i = 0; i < 8; i++) {
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        __asm__ volatile("yield");
#endif
    }
}

static void spin_while_equal(const _Atomic int *value, int known, double until)
{
    while (*value == known && vw_seconds() < until)
        relax();
}

static void lock_pool(void)
{
    enum { TRIES = 64 };
    for (int i = 0; i < TRIES; i++, relax())
        if (pthread_mutex_trylock(&pool.lock) == 0)
            return;
    pthread_mutex_lock(&pool.lock);
}

static void unlock_pool(void)
{
    pthread_mutex_unlock(&pool.lock);
}

/* Only the forking thread lives on in the child, so the helpers and their batches are gone. */
static void reset_in_child(void)
{
    pool.batches = NULL;
    pool.helpers = 0;
    pthread_cond_init(&pool.batch_posted, NULL);
    pthread_cond_init(&pool.helper_left, NULL);
    unlock_pool();
}

static void watch_for_fork(void)
{
    pthread_atfork(lock_pool, unlock_pool, reset_in_child);
}

static bool do_next_task(batch *work, int worker)
{
    const int64_t index = atomic_fetch_add_explicit(&work->next_task, 1, memory_order_relaxed);
    if (index >= work->count)
        return false;
    work->task(work->context, index, worker);
    return true;
}

/* The caller holds the lock, which is released while this waits. */
static void await_batch(void)
{
    const int seen = pool.posts;
    unlock_pool();
    spin_while_equal(&pool.posts, seen, vw_seconds() + spin_seconds);
    lock_pool();
    if (pool.posts == seen)
        pthread_cond_wait(&pool.batch_posted, &pool.lock);
}

static void *help(void *unused)
{
    (void)unused;
    lock_pool();
    for (;;) {
        batch *work = pool.batches;
        while (work && (work->seats_taken == work->seats || work->next_task >= work->count))
            work = work->next;
        if (!work) {
            await_batch();
            continue;
        }
        const int worker = ++work->seats_taken;
        work->helpers_busy++;
        unlock_pool();
        while (do_next_task(work, worker))
            ;
        lock_pool();
        if (--work->helpers_busy == 0)
            pthread_cond_broadcast(&pool.helper_left);
    }
    return NULL;
}

/* If the system refuses a thread, those that exist do the work. */
static void hire_helpers(int wanted)
{
    if (pool.helpers >= wanted)
        return;
    sigset_t all, before; /* signals belong to the application's own threads */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    while (pool.helpers < wanted && pthread_create(&thread, NULL, help, NULL) == 0) {
        pthread_detach(thread);
        pool.helpers++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void post(batch *work)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_fork);
    lock_pool();
    hire_helpers(work->seats);
    work->next = pool.batches;
    pool.batches = work;
    pool.posts++;
    pthread_cond_broadcast(&pool.batch_posted);
    unlock_pool();
}

static void withdraw(batch *work)
{
    const double until = vw_seconds() + spin_seconds;
    for (int busy; (busy = work->helpers_busy) && vw_seconds() < until;)
        spin_while_equal(&work->helpers_busy, busy, until);
    lock_pool();
    batch **link = &pool.batches;
    while (*link != work)
        link = &(*link)->next;
    *link = work->next;
    while (work->helpers_busy)
        pthread_cond_wait(&pool.helper_left, &pool.lock);
    unlock_pool();
}

bool vw_parallel_for(const vw_team *team, int64_t count, vw_task_fn task, void *context)
{
    const int seats = (count < team->threads ? (int)count : team->threads) - 1;
    batch work = {.task = task, .context = context, .count = count, .seats = seats};
    if (seats > 0)
        post(&work);
    bool wanted = true;
    while (wanted && do_next_task(&work, 0)) {
        const int64_t started = work.next_task;
        if (team->progress && started < count)
            wanted = team->progress(team->progress_context, (double)started / (double)count);
    }
    work.next_task = count;
    if (seats > 0)
        withdraw(&work);
    return wanted;
}
