/* Reading files within a limit, and writing them whole or not at all. */
#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static _Noreturn void fail_io(npr_call *call, const char *verb, const char *path) {
    npr_fail(call, NPR_IO, "cannot %s %s: %s", verb, path, strerror(errno));
}

static _Noreturn void fail_size(npr_call *call, const char *name, size_t limit) {
    npr_fail(call, NPR_LIMIT, "%s: has more than %zu bytes, which is the limit", name, limit);
}

static void close_file(void *file) {
    close(*(int *)file);
}

npr_bytes cli_read_all(npr_call *call, int file, const char *name, size_t limit) {
    struct stat status;
    size_t expected = fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    if (expected > limit)
        fail_size(call, name, limit);
    npr_text text = {0};
    for (;;) {
        if (text.count == text.capacity)
            text.items = npr_grow(call, text.items, &text.capacity, expected + 4096, 1);
        ssize_t size = read(file, text.items + text.count, text.capacity - text.count);
        if (size < 0 && errno != EINTR)
            fail_io(call, "read", name);
        if (size == 0)
            return npr_text_bytes(text);
        text.count += size > 0 ? (size_t)size : 0;
        if (text.count > limit)
            fail_size(call, name, limit);
    }
}

npr_bytes cli_read_file(npr_call *call, const char *path, size_t limit) {
    if (strcmp(path, "-") == 0)
        return cli_read_all(call, STDIN_FILENO, "standard input", limit);
    int *file = NPR_NEW(call, int, 1);
    if ((*file = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        fail_io(call, "read", path);
    npr_defer(call, close_file, file);
    return cli_read_all(call, *file, path, limit);
}

void cli_make_folders(npr_call *call, const char *path) {
    char *prefix = npr_format(call, "%s/", path);
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
            fail_io(call, "make the folder", prefix);
        *slash = '/';
    }
}

/* A file's new content, before it has the file's name. */
typedef struct {
    int file;
    const char *path;      /* with links followed */
    const char *temporary; /* NULL for a device or a pipe, which is written directly */
    bool named;            /* `temporary` exists */
} draft;

static void discard(void *data) {
    const draft *d = data;
    if (d->named)
        unlink(d->temporary);
    if (d->file >= 0)
        close(d->file);
}

/* A file without a name vanishes however the program ends. Network file systems have no such files. */
static void open_draft(npr_call *call, draft *d, const char *path) {
    struct stat status;
    char real[PATH_MAX];
    bool exists = stat(path, &status) == 0;
    *d = (draft){.file = -1, .path = npr_format(call, "%s", exists && realpath(path, real) ? real : path)};
    npr_defer(call, discard, d);
    if (strcmp(path, "-") == 0) {
        d->file = dup(STDOUT_FILENO);
    } else if (exists && !S_ISREG(status.st_mode)) {
        d->file = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        const char *folder = dirname(npr_format(call, "%s", d->path));
        d->temporary = npr_format(call, "%s/.npurules-%d-%p", folder, getpid(), (void *)d);
        d->file = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
        if (d->file < 0 && errno == EOPNOTSUPP)
            d->named = (d->file = open(d->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666)) >= 0;
        if (d->file >= 0 && exists)
            fchmod(d->file, status.st_mode & 0777);
    }
    if (d->file < 0)
        fail_io(call, "write", path);
}

static void write_all(npr_call *call, int file, const cli_file *output) {
    for (size_t done = 0; done < output->content.size;) {
        ssize_t size = write(file, (const char *)output->content.data + done, output->content.size - done);
        if (size < 0 && errno != EINTR)
            fail_io(call, "write", output->path);
        done += size > 0 ? (size_t)size : 0;
    }
}

static void restore_signals(void *mask) {
    sigprocmask(SIG_SETMASK, mask, NULL);
}

typedef struct {
    const cli_file *files;
    size_t count;
} writing;

static void write_files(npr_call *call, void *data) {
    const writing *job = data;
    draft *drafts = NPR_NEW(call, draft, job->count);
    sigset_t *mask = NPR_NEW(call, sigset_t, 1);
    sigprocmask(SIG_BLOCK, NULL, mask);
    npr_defer(call, restore_signals, mask); /* first, so that it runs after the drafts are gone */
    for (size_t i = 0; i < job->count; i++) {
        open_draft(call, &drafts[i], job->files[i].path);
        write_all(call, drafts[i].file, &job->files[i]);
    }
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    for (draft *d = drafts; d < drafts + job->count; d++) {
        const char *handle = npr_format(call, "/proc/self/fd/%d", d->file);
        if (d->temporary && !d->named && linkat(AT_FDCWD, handle, AT_FDCWD, d->temporary, AT_SYMLINK_FOLLOW) != 0)
            fail_io(call, "write", d->path);
        d->named = d->temporary != NULL;
        int closed = close(d->file); /* where a network file system reports a full disk */
        d->file = -1;
        if (closed != 0)
            fail_io(call, "write", d->path);
    }
    for (draft *d = drafts; d < drafts + job->count; d++) {
        if (d->named && rename(d->temporary, d->path) != 0)
            fail_io(call, "write", d->path);
        d->named = false;
    }
}

void cli_write_files(npr_call *call, const cli_file *files, size_t count) {
    if (npr_try(call, write_files, &(writing){files, count}) != NPR_OK)
        npr_fail(call, call->status, "%s", call->message);
}
