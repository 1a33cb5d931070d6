/* Standard output and standard error. Names come from files of any origin, and must not steer a terminal. So whatever
 * is printed, by C or by Lua, has its control characters written as \uXXXX, which inside JSON means the same. */
#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

typedef struct {
    int file;
    unsigned char held[3]; /* the start of a character that may need escaping */
    size_t held_count;
} escaper;

static bool write_raw(int file, const char *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file, bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

/* The controls, the line separators, and what changes the direction of text. */
static bool steers(unsigned code) {
    return (code < ' ' && code != '\n' && code != '\t') || (code >= 0x7f && code < 0xa0) ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* In UTF-8, all that steers is one byte or starts with C2 or E2. */
static size_t bytes_to_hold(unsigned char first) {
    if (first == 0xe2)
        return 3;
    return first == 0xc2 ? 2 : 1;
}

/* Gives the end of what it has put at `to`. */
static char *escape(escaper *e, unsigned char byte, char *to) {
    if (e->held_count == 0 && byte >= ' ' && byte <= '~') {
        *to = (char)byte;
        return to + 1;
    }
    if (e->held_count > 0 && (byte & 0xc0) != 0x80) {
        *to++ = '?';
        e->held_count = 0;
    }
    e->held[e->held_count++] = byte;
    size_t length = bytes_to_hold(e->held[0]);
    if (e->held_count < length)
        return to;
    e->held_count = 0;
    unsigned code = length == 3 ? 0x2000 | (e->held[1] & 0x3fU) << 6 | (byte & 0x3fU) : byte;
    if (steers(code) && (length > 1 || byte < 0x80))
        return to + sprintf(to, "\\u%04x", code);
    for (size_t i = 0; i < length; i++)
        *to++ = (char)e->held[i];
    return to;
}

static ssize_t write_escaped(void *cookie, const char *bytes, size_t size) {
    enum { MOST_FOR_A_BYTE = 8 };
    escaper *e = cookie;
    char text[2 * BUFSIZ];
    for (size_t done = 0; done < size;) {
        char *to = text;
        while (done < size && to < text + sizeof text - MOST_FOR_A_BYTE)
            to = escape(e, (unsigned char)bytes[done++], to);
        if (!write_raw(e->file, text, (size_t)(to - text)))
            return 0;
    }
    return (ssize_t)size;
}

bool cli_write_all(int file, npr_bytes content) {
    if (isatty(file))
        return write_escaped(&(escaper){.file = file}, content.data, content.size) == (ssize_t)content.size;
    return write_raw(file, content.data, content.size);
}

bool cli_open_streams(void) {
    static escaper escapers[] = {{.file = STDOUT_FILENO}, {.file = STDERR_FILENO}};
    /* A closed stream stays unusable, but no file may take its number and receive what is printed. */
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++)
        if (fcntl(file, F_GETFD) < 0)
            open("/dev/null", file == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    stdout = fopencookie(&escapers[0], "w", (cookie_io_functions_t){.write = write_escaped});
    stderr = fopencookie(&escapers[1], "w", (cookie_io_functions_t){.write = write_escaped});
    return stdout && stderr && setvbuf(stdout, NULL, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, 0) == 0 &&
           setvbuf(stderr, NULL, _IOLBF, 0) == 0;
}

const char *cli_stdout_fault(bool needed) {
    struct pollfd end = {.fd = STDOUT_FILENO};
    bool failed = fflush(stdout) != 0 || ferror(stdout);
    if (!failed && !needed)
        return NULL;
    if ((poll(&end, 1, 0) > 0 && end.revents & POLLERR) || (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return "standard output was closed";
    return failed ? "cannot write standard output" : NULL;
}
