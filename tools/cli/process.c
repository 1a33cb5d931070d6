/* Child processes, and the temporary folders that they work in. */
#include "cli/cli.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t running_child;
static char *temporary_root; /* holds all temporary folders, and is the children's TMPDIR */

/* Gives the child, or 0. Signals wait until their handler can know of it. */
static pid_t start(const char *const *argv, const posix_spawn_file_actions_t *actions) {
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &mask);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &mask);
    pid_t child;
    running_child = posix_spawnp(&child, argv[0], actions, &attributes, (char *const *)argv, environ) == 0 ? child : 0;
    posix_spawnattr_destroy(&attributes);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return running_child;
}

int cli_spawn(npr_call *call, const char *const *argv, bool capture_errors, unsigned seconds, npr_bytes *output) {
    int ends[2];
    int errors = memfd_create("errors", MFD_CLOEXEC); /* so that they too pass the filter of our stderr */
    if (errors < 0 || pipe2(ends, O_CLOEXEC) != 0)
        npr_fail(call, NPR_IO, "cannot run %s: %s", argv[0], strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, capture_errors ? ends[1] : errors, STDERR_FILENO);
    pid_t child = start(argv, &actions);
    posix_spawn_file_actions_destroy(&actions);
    if (child && seconds > 0)
        prlimit(child, RLIMIT_CPU, &(struct rlimit){seconds, seconds}, NULL);
    close(ends[1]);
    *output = cli_read_all(call, ends[0], argv[0], NPR_MAX_JSON_BYTES);
    close(ends[0]);
    int status;
    bool ended = child && waitpid(child, &status, 0) == child;
    running_child = 0;
    lseek(errors, 0, SEEK_SET);
    npr_bytes said = cli_read_all(call, errors, argv[0], NPR_MAX_JSON_BYTES);
    close(errors);
    fwrite(said.data, 1, said.size, stderr);
    if (!ended)
        return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* With system calls alone, since a signal handler does this. */
static void remove_tree(int parent, const char *name) {
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || unlinkat(parent, name, 0) == 0)
        return;
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return;
    alignas(struct dirent64) char entries[1024];
    for (ssize_t size; (size = getdents64(folder, entries, sizeof entries)) > 0;)
        for (char *at = entries; at < entries + size; at += ((struct dirent64 *)at)->d_reclen)
            remove_tree(folder, ((struct dirent64 *)at)->d_name);
    close(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static void clean_up(void) {
    enum { TRIES = 10 }; /* a child's own children may still be making files */
    if (running_child && kill(running_child, SIGKILL) == 0)
        waitpid(running_child, NULL, 0);
    running_child = 0;
    for (int i = 0; i < TRIES && access(temporary_root, F_OK) == 0; i++)
        remove_tree(AT_FDCWD, temporary_root);
}

static void clean_up_and_end(int number) {
    clean_up();
    raise(number);
}

static void make_temporary_root(void) {
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGXCPU, SIGUSR1, SIGUSR2};
    static char path[PATH_MAX];
    const char *parent = getenv("TMPDIR");
    snprintf(path, sizeof path, "%s/npurules-XXXXXX", parent && *parent ? parent : P_tmpdir);
    struct sigaction action = {.sa_handler = clean_up_and_end, .sa_flags = (int)SA_RESETHAND};
    struct sigaction earlier;
    sigset_t mask;
    sigfillset(&action.sa_mask);
    sigprocmask(SIG_BLOCK, &action.sa_mask, &mask);
    if ((temporary_root = mkdtemp(path))) {
        setenv("TMPDIR", temporary_root, true);
        atexit(clean_up);
        for (size_t i = 0; i < NPR_COUNT(endings); i++)
            if (sigaction(endings[i], NULL, &earlier) == 0 && earlier.sa_handler != SIG_IGN) /* as it is under nohup */
                sigaction(endings[i], &action, NULL);
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
}

const char *cli_temporary_folder(npr_call *call) {
    if (!temporary_root)
        make_temporary_root();
    return temporary_root ? mkdtemp(npr_format(call, "%s/XXXXXX", temporary_root)) : NULL;
}
