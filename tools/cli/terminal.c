/* What a person at a terminal sees and does: sizes, progress and Ctrl-C. */
#include "cli/cli.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

static struct sigaction usual_interrupt; /* what Ctrl-C does outside a search */
static volatile sig_atomic_t interrupted;
static bool searching, search_was_stopped;
static double next_progress_line;
static bool progress_shown;

const char *cli_human_bytes(npr_call *call, int64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < 1024)
        return npr_format(call, "%" PRId64 " B", bytes);
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    int decimals = (amount < 10) + (amount < 100);
    return npr_format(call, "%.*f %s", decimals, amount, units[unit]);
}

/* It serves once, so that a second Ctrl-C ends the program. */
static void interrupt(int number) {
    sigaction(number, &usual_interrupt, NULL);
    interrupted = true;
}

static bool show_progress(void *user, const npr_progress *progress) {
    (void)user;
    if (progress->seconds >= next_progress_line && progress->peak >= 0 && isatty(STDERR_FILENO)) {
        char above[64] = "";
        if (progress->lower_bound > 0) {
            double excess = 100 * (double)(progress->peak - progress->lower_bound) / (double)progress->lower_bound;
            snprintf(above, sizeof above, ", %.2f%% above the lower bound", excess > 0 ? excess : 0);
        }
        dprintf(STDERR_FILENO, /* not stderr, which would escape it */
                "\r\033[Ksearching for %.1f s: %" PRId64 " bytes%s; Ctrl-C keeps it", progress->seconds, progress->peak,
                above);
        progress_shown = true;
    }
    while (next_progress_line <= progress->seconds)
        next_progress_line += 0.2;
    search_was_stopped = interrupted;
    return !search_was_stopped;
}

void cli_begin_search(npr_call *call) {
    sigaction(SIGINT, NULL, &usual_interrupt);
    if (usual_interrupt.sa_handler == SIG_IGN) /* one that could stop the search must not be lost just after it */
        usual_interrupt.sa_handler = SIG_DFL;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESTART}, NULL);
    searching = true;
    next_progress_line = 0.5;
    call->listener.progress = show_progress;
}

/* A Ctrl-C that came when no search was left to stop was meant for the program. */
void cli_end_search(void) {
    if (!searching)
        return;
    if (progress_shown)
        dprintf(STDERR_FILENO, "\r\033[K");
    searching = progress_shown = false;
    sigaction(SIGINT, &usual_interrupt, NULL);
    if (interrupted && !search_was_stopped)
        raise(SIGINT);
}
