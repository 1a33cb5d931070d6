#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int cli_spawn(npr_call *call, const char *const *argv, bool capture_errors, npr_bytes *output) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        npr_fail(call, NPR_IO, "cannot run %s: %s", argv[0], strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    if (capture_errors)
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t child;
    int failure = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    *output = cli_read_all(call, ends[0], argv[0], NPR_MAX_JSON_BYTES);
    close(ends[0]);
    int status;
    if (failure || waitpid(child, &status, 0) < 0)
        return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
