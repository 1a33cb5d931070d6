/* simulator STREAM INPUT OUTPUT...: runs a stream, and writes its first outputs. INPUT holds all inputs, end to end.
 *
 * The stream runs twice, with the DMA engine as early and as late as the waits allow, and with other rubbish in the
 * memories. A missing wait, or a read of what was never written, shows as a difference in the outputs. */
#include "machine.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_BYTES = 1 << 30 };

static span read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    span content = {resized(NULL, 0), 0};
    for (size_t room = 1 << 16; file && !feof(file) && !ferror(file); room *= 2) {
        if (room > MAX_FILE_BYTES)
            refuse(NULL, "%s has 1 GiB or more", path);
        content.bytes = resized(content.bytes, room);
        content.size += fread(content.bytes + content.size, 1, room - content.size, file);
    }
    if (!file || ferror(file) || fclose(file) != 0)
        refuse(NULL, "cannot read %s: %s", path, strerror(errno));
    return content;
}

static void write_file(const char *path, span content) {
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(content.bytes, 1, content.size, file) != content.size || fclose(file) != 0)
        refuse(NULL, "cannot write %s: %s", path, strerror(errno));
}

static void release(machine *m) {
    for (int i = 0; i < MEMORY_COUNT; i++)
        free(m->memories[i]);
    free(m->outputs);
}

int main(int argc, char **argv) {
    if (argc < 4) {
        fputs("usage: simulator STREAM INPUT OUTPUT...\n", stderr);
        return 2;
    }
    span stream = read_file(argv[1]), inputs = read_file(argv[2]);
    machine early = run_stream(stream, inputs, DMA_EARLY), late = run_stream(stream, inputs, DMA_LATE);
    for (size_t i = 0; i < early.output_count; i++)
        if (memcmp(early.outputs[i].bytes, late.outputs[i].bytes, early.outputs[i].size) != 0)
            refuse(NULL, "output %zu depends on when the DMA engine runs, or on bytes that nothing wrote", i);
    if ((size_t)argc - 3 > early.output_count)
        refuse(NULL, "%d output files are named, but the stream has outputs for %zu", argc - 3, early.output_count);
    for (int i = 3; i < argc; i++)
        write_file(argv[i], early.outputs[i - 3]);
    printf("traffic %" PRId64 ": read %" PRId64 ", written %" PRId64 ", commands %" PRId64 "; beside the array %" PRId64
           "\n",
           early.bytes_read + early.bytes_written + early.command_bytes, early.bytes_read, early.bytes_written,
           early.command_bytes, early.bytes_beside);
    release(&early);
    release(&late);
    free(stream.bytes);
    free(inputs.bytes);
    return 0;
}
