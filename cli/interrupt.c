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

static void handle_interrupts(void (*handler)(int))
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    for (int i = 0; i < COUNT(numbers); i++) {
        /* What nohup or a shell's & told us to ignore stays ignored. */
        struct sigaction current;
        if (sigaction(numbers[i], NULL, &current) == 0 && current.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

void defer_interrupts(void)
{
    handle_interrupts(note_signal);
}

void resume_interrupts(void)
{
    handle_interrupts(SIG_DFL);
}

bool interrupted(void)
{
    return noted_signal != 0;
}

bool is_uninterrupted(void *context, double done)
{
    (void)context, (void)done;
    return !interrupted();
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
