/* Cuts a stream into commands, and hands each to its unit. */
#include "machine.h"

#include <string.h>

enum { HEADER_BYTES = 8 };
enum { END, WAIT, CHIP };

typedef enum { NO_UNIT, HOST, DMA, ARRAY } unit;

/* By opcode. */
static const struct {
    const char *name;
    unit unit;
    operation *run;
} COMMANDS[] = {
    [END] = {"end", NO_UNIT, NULL},
    [WAIT] = {"wait", NO_UNIT, NULL},
    [CHIP] = {"chip", HOST, power_up},
    {"input", HOST, place_input},
    {"output", HOST, note_output},
    {"constant", HOST, place_constant},
    {"load", DMA, load},
    {"store", DMA, store},
    {"copy", DMA, copy},
    {"clear", DMA, clear},
    {"lookup", DMA, lookup},
    {"softmax", DMA, softmax},
    {"convolve", ARRAY, convolve},
    {"depthwise", ARRAY, depthwise},
    {"pool", ARRAY, pool},
    {"rescale", ARRAY, rescale},
    {"average", ARRAY, average},
    {"add", ARRAY, add},
};

static void check_header(span stream) {
    if (stream.size < HEADER_BYTES || memcmp(stream.bytes, "KSTL", 4) != 0)
        refuse(NULL, "this is no stream for Kestrel");
    int64_t sum = 0;
    for (size_t i = HEADER_BYTES; i < stream.size; i++)
        sum += stream.bytes[i];
    if (sum % ((int64_t)1 << 31) != signed_at(stream.bytes + 4, 32))
        refuse(NULL, "the stream is damaged: its checksum is wrong");
}

/* A command is its opcode, the bytes of its fields, and those. */
static size_t after(span stream, size_t position) {
    return position + 2 + stream.bytes[position + 1];
}

/* Checks that whole commands lead from `chip` to `end`, and gives the position after that. */
static size_t check_commands(span stream) {
    for (size_t at = HEADER_BYTES;; at = after(stream, at)) {
        if (at + 2 > stream.size || after(stream, at) > stream.size)
            refuse(NULL, "the stream is cut short at byte %zu", at);
        uint8_t opcode = stream.bytes[at];
        if (opcode >= sizeof COMMANDS / sizeof *COMMANDS || (opcode == CHIP) != (at == HEADER_BYTES))
            refuse(NULL, "the opcode %d cannot stand at byte %zu", opcode, at);
        if (opcode <= WAIT && stream.bytes[at + 1] != 0)
            refuse(NULL, "%s at byte %zu has fields", COMMANDS[opcode].name, at);
        if (opcode == END)
            return after(stream, at);
    }
}

/* Runs one unit's share of the commands between two positions. False if it has none. */
static bool run_unit(machine *m, span stream, size_t start, size_t stop, unit unit) {
    bool had_work = false;
    for (size_t at = start; at < stop; at = after(stream, at)) {
        uint8_t opcode = stream.bytes[at];
        if (COMMANDS[opcode].unit != unit)
            continue;
        command c = {COMMANDS[opcode].name, at, stream.bytes + at + 2, stream.bytes + after(stream, at)};
        COMMANDS[opcode].run(m, &c);
        if (c.next != c.end)
            refuse(&c, "it is too long for its fields");
        had_work = true;
    }
    return had_work;
}

static void run_side_by_side(machine *m, span stream, size_t start, size_t stop, timing timing) {
    int64_t moved_before = m->bytes_read + m->bytes_written;
    if (timing == DMA_EARLY)
        run_unit(m, stream, start, stop, DMA);
    bool array_had_work = run_unit(m, stream, start, stop, ARRAY);
    if (timing == DMA_LATE)
        run_unit(m, stream, start, stop, DMA);
    if (array_had_work)
        m->bytes_beside += m->bytes_read + m->bytes_written - moved_before;
}

machine run_stream(span stream, span inputs, timing timing) {
    check_header(stream);
    size_t end = check_commands(stream);
    machine m = {.rubbish = timing == DMA_EARLY ? 0x35 : 0xCA,
                 .inputs = inputs,
                 .constants = {stream.bytes + end, stream.size - end},
                 .command_bytes = (int64_t)end};
    run_unit(&m, stream, HEADER_BYTES, end, HOST);
    if (m.constants.size > 0)
        refuse(NULL, "the stream has %zu bytes after its constants", m.constants.size);
    if (m.inputs.size > 0)
        refuse(NULL, "the input file has %zu bytes, but the inputs take %zu", inputs.size, inputs.size - m.inputs.size);
    for (size_t start = HEADER_BYTES, at = start; at < end; at = after(stream, at)) {
        if (stream.bytes[at] <= WAIT) {
            run_side_by_side(&m, stream, start, at, timing);
            start = at;
        }
    }
    return m;
}
