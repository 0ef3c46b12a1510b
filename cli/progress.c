#include "progress.h"

#include "interrupt.h"
#include "messages.h"

#include <math.h>
#include <time.h>

enum { BAR_WIDTH = 30 };
static const double FIRST_DRAW_SECONDS = 0.5, REDRAW_SECONDS = 0.1;

static struct {
    progress_bar bar;
    int index, count; /* the count is 0 outside a cohort */
    double done;      /* it never falls, though an input may take several jobs */
} cohort;

static double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

progress_bar progress_start(const char *label)
{
    const double now = now_seconds();
    return (progress_bar){label, now, now + FIRST_DRAW_SECONDS};
}

double progress_seconds(const progress_bar *bar)
{
    return now_seconds() - bar->start_seconds;
}

static void draw(const progress_bar *bar, double done)
{
    char cells[BAR_WIDTH + 1] = "", line[80] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        cells[i] = i + 1 <= done * BAR_WIDTH ? '#' : '.';
    append(line, sizeof line, "%s [%s] %3d%%", bar->label, cells, (int)(100 * done));
    if (cohort.count)
        append(line, sizeof line, "  %d/%d", cohort.index + 1, cohort.count);
    if (done > 0) {
        const double seconds_left = ceil(progress_seconds(bar) * (1 - done) / done);
        append(line, sizeof line, "  %.0f:%02.0f left", floor(seconds_left / 60),
               fmod(seconds_left, 60));
    }
    show_status_line(line);
}

bool progress_update(void *context, double done)
{
    progress_bar *bar = cohort.count ? &cohort.bar : context;
    if (cohort.count)
        done = cohort.done = fmax(cohort.done, (cohort.index + done) / cohort.count);
    const double now = now_seconds();
    if (now >= bar->next_draw_seconds) {
        bar->next_draw_seconds = now + REDRAW_SECONDS;
        draw(bar, done);
    }
    return !interrupted();
}

void progress_next_input(const char *label, int index, int count)
{
    if (index == 0)
        cohort.bar = progress_start(label);
    cohort.index = index;
    cohort.count = count;
    progress_update(&cohort.bar, 0);
}

void progress_end(void)
{
    if (!cohort.count)
        erase_status_line();
}
