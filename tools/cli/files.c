/* Reading files within a limit, and writing them whole or not at all. */
#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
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
        char *room = npr_text_reserve(call, &text, text.count == 0 ? expected + 4096 : 0);
        ssize_t size = read(file, room, text.capacity - text.count);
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

/* Where a path leads, and a file's new content before it has that name. */
typedef struct {
    const char *path;   /* with links followed, dangling ones too */
    const char *folder; /* ends in "." */
    struct stat status; /* of the file, or of its folder if it does not exist */
    bool exists;
    bool is_open; /* the path stands for a file that some process has open, as /dev/stdout does */
    int file;
    const char *temporary; /* NULL for what is open, a device or a pipe, which are written directly */
    bool named;            /* `temporary` exists */
} draft;

static bool replaced_any;

static bool is_same_inode(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_open_as(const draft *d, int file) {
    struct stat status;
    return d->is_open && fstat(file, &status) == 0 && is_same_inode(&status, &d->status);
}

static draft locate(npr_call *call, const char *path) {
    draft d = {.path = path, .file = -1, .is_open = strcmp(path, "-") == 0};
    d.exists = (d.is_open ? fstat(STDOUT_FILENO, &d.status) : stat(path, &d.status)) == 0;
    if (!d.exists && errno != ENOENT) /* such as a loop of links, or one that the kernel forbids us to follow */
        fail_io(call, "write", path);
    while (!d.is_open) {
        char target[PATH_MAX];
        struct statfs system;
        d.folder = npr_format(call, "%.*s.", (int)(strlen(d.path) - strlen(basename(d.path))), d.path);
        ssize_t size = readlink(d.path, target, sizeof target);
        if (size < 0)
            break;
        d.is_open = statfs(d.folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
        if (!d.is_open)
            d.path = npr_format(call, "%.*s%.*s", target[0] == '/' ? 0 : (int)strlen(d.folder) - 1, d.folder, (int)size,
                                target);
    }
    if (!d.exists && stat(d.folder, &d.status) != 0)
        fail_io(call, "write", path);
    return d;
}

static draft *locate_all(npr_call *call, const cli_file *files, size_t count) {
    draft *drafts = NPR_NEW(call, draft, count);
    for (size_t i = 0; i < count; i++) {
        const draft *d = &drafts[i];
        drafts[i] = locate(call, files[i].path);
        for (const draft *other = drafts; other < d && !S_ISCHR(d->status.st_mode); other++)
            if (d->exists == other->exists && is_same_inode(&d->status, &other->status) &&
                (d->exists || strcmp(basename(d->path), basename(other->path)) == 0))
                npr_fail(call, NPR_MISUSE, "two outputs are the same file: %s and %s", files[other - drafts].path,
                         files[i].path);
    }
    return drafts;
}

bool cli_is_same_file(const char *a, const char *b) {
    struct stat x;
    struct stat y;
    return stat(a, &x) == 0 && stat(b, &y) == 0 && S_ISREG(x.st_mode) && is_same_inode(&x, &y);
}

void cli_spare_input(npr_call *call, const char *input, const char *output) {
    if (output && cli_is_same_file(input, output))
        npr_fail(call, NPR_MISUSE, "the output %s would replace the input", output);
}

bool cli_check_outputs(npr_call *call, const cli_file *files, size_t count) {
    const draft *drafts = locate_all(call, files, count);
    bool on_stdout = false;
    for (size_t i = 0; i < count; i++)
        on_stdout |= is_open_as(&drafts[i], STDOUT_FILENO);
    return on_stdout;
}

static void discard(void *data) {
    const draft *d = data;
    if (d->named)
        unlink(d->temporary);
    if (d->file >= 0)
        close(d->file);
}

static bool is_direct(const draft *d) {
    return d->is_open || (d->exists && !S_ISREG(d->status.st_mode));
}

/* A file without a name vanishes however the program ends. Network file systems have no such files. */
static int open_draft(npr_call *call, draft *d) {
    if (is_direct(d)) {
        /* Our own descriptor keeps its position, and it may be a socket, which cannot be opened again. */
        int own = strcmp(d->path, "-") == 0 ? STDOUT_FILENO : (int)strtol(basename(d->path), NULL, 10);
        return is_open_as(d, own) ? dup(own) : open(d->path, O_WRONLY | O_CLOEXEC | (d->is_open ? O_APPEND : 0));
    }
    d->temporary = npr_format(call, "%snpurules-%d-%p", d->folder, getpid(), (void *)d);
    int file = open(d->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (file < 0 && errno == EOPNOTSUPP)
        d->named = (file = open(d->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666)) >= 0;
    if (file >= 0 && d->exists)
        fchmod(file, d->status.st_mode & 0777);
    return file;
}

static void write_draft(npr_call *call, draft *d, const cli_file *output) {
    npr_defer(call, discard, d);
    if ((d->file = open_draft(call, d)) < 0)
        fail_io(call, "write", output->path);
    if (!cli_write_all(d->file, output->content))
        fail_io(call, "write", output->path);
    if (d->temporary) /* only a head start, so that the disk works on all files at once; fsync() reports any fault */
        sync_file_range(d->file, 0, 0, SYNC_FILE_RANGE_WRITE);
}

static void name_and_close(npr_call *call, draft *d) {
    const char *handle = npr_format(call, "/proc/self/fd/%d", d->file);
    if (d->temporary && !d->named && linkat(AT_FDCWD, handle, AT_FDCWD, d->temporary, AT_SYMLINK_FOLLOW) != 0)
        fail_io(call, "write", d->path);
    d->named = d->temporary != NULL;
    int closed = close(d->file); /* where a network file system reports a full disk */
    d->file = -1;
    if (closed != 0)
        fail_io(call, "write", d->path);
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
    draft *drafts = locate_all(call, job->files, job->count);
    sigset_t *mask = NPR_NEW(call, sigset_t, 1);
    sigprocmask(SIG_BLOCK, NULL, mask);
    npr_defer(call, restore_signals, mask); /* first, so that it runs after the drafts are gone */
    if (cli_stdout_fault(false))
        npr_fail(call, NPR_IO, "%s", cli_stdout_fault(false));
    for (size_t i = 0; i < job->count; i++)
        if (!is_direct(&drafts[i]))
            write_draft(call, &drafts[i], &job->files[i]);
    for (size_t i = 0; i < job->count; i++)
        if (!is_direct(&drafts[i]) && fsync(drafts[i].file) != 0 && errno != EINVAL)
            fail_io(call, "write", job->files[i].path);
    for (size_t i = 0; i < job->count; i++) /* what cannot be taken back comes last */
        if (is_direct(&drafts[i]))
            write_draft(call, &drafts[i], &job->files[i]);
    sigset_t all; /* signals wait, so that none comes between two files */
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    for (size_t i = 0; i < job->count; i++)
        name_and_close(call, &drafts[i]);
    for (draft *d = drafts; d < drafts + job->count; d++) {
        if (d->named && rename(d->temporary, d->path) != 0)
            fail_io(call, "write", d->path);
        replaced_any |= d->named;
        d->named = false;
    }
}

void cli_write_files(npr_call *call, const cli_file *files, size_t count) {
    if (npr_try(call, write_files, &(writing){.files = files, .count = count}) != NPR_OK)
        npr_fail(call, call->status, "%s", call->message);
}

bool cli_replaced_files(void) {
    return replaced_any;
}
