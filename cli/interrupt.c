#include "interrupt.h"

#include "messages.h"

#include <signal.h>
#include <stdatomic.h>

/* Atomic, since the handler may run on any thread. */
static atomic_int noted_signal;

static void die_by(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void note_signal(int number)
{
    if (atomic_exchange(&noted_signal, number) != 0)
        die_by(number);
}

void defer_interrupts(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction deferred = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    for (int i = 0; i < COUNT(numbers); i++) {
        /* What nohup or a shell's & told us to ignore stays ignored. */
        struct sigaction current;
        if (sigaction(numbers[i], NULL, &current) == 0 && current.sa_handler != SIG_IGN)
            sigaction(numbers[i], &deferred, NULL);
    }
}

bool interrupted(void)
{
    return noted_signal != 0;
}

vw_status check_interrupt(vw_error *err)
{
    return interrupted() ? fail(err, VW_ECANCELLED, "interrupted") : VW_OK;
}

void obey_interrupt(void)
{
    if (interrupted())
        die_by(noted_signal);
}
