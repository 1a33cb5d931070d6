/* Runs a compiled model on each case in inputs.bin, in an arena full of stale bytes and between guards. For each case,
 * outputs.bin gets the outputs and then what is left of the inputs, and a line reports the cost.
 *
 * ends.h defines CASES; FED, which is 1 for a model compiled with --feed; and INPUTS(X) and OUTPUTS(X), which apply X
 * to the number of each input and output. */
#include "board.h"
#include "ends.h"
#include "model.h"

#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

enum { GUARD = 512, BEFORE = GUARD + model_arena_alignment, AFTER = BEFORE + model_arena_size };

/* The arena has the alignment that it asks for, and no more. */
static unsigned char memory[AFTER + GUARD] __attribute__((aligned(GUARD)));
static unsigned char *const arena = memory + BEFORE;
static const char *problem;

static void require(bool holds, const char *otherwise) {
    if (!holds && !problem)
        problem = otherwise;
}

#if FED
#define DECLARE(k) static unsigned char input_##k[model_size_of_input_##k], asked_##k[model_size_of_input_##k];
INPUTS(DECLARE)
#define INPUT(k) input_##k

static void give(void *to, const unsigned char *input, unsigned char *asked, size_t whole, size_t offset, size_t size) {
    require(offset <= whole && size <= whole - offset, "the model asked for bytes outside an input");
    for (size_t i = 0; i < size && !problem; i++) {
        require(!asked[offset + i]++, "the model asked for a byte twice");
        ((unsigned char *)to)[i] = input[offset + i];
    }
}

static void feed(void *user, int input, size_t offset, size_t size, void *to) {
    require(user == memory, "the model changed the feed's user pointer");
#define GIVE(k)                                                                                                        \
    if (input == k)                                                                                                    \
        give(to, input_##k, asked_##k, sizeof input_##k, offset, size);
    INPUTS(GIVE)
}

static void invoke(void *place) {
#define FORGET(k) memset(asked_##k, 0, sizeof asked_##k);
    INPUTS(FORGET)
    model_invoke_fed(place, feed, memory);
}
#else
#define INPUT(k) (arena + model_offset_of_input_##k)
#define invoke model_invoke
#endif

#define OUTPUT(k) (arena + model_offset_of_output_##k)
#define LOAD_INPUT(k) require(board_read(inputs, INPUT(k), model_size_of_input_##k), "inputs.bin is too short");
#define SAVE(from, size) require(board_write(outputs, from, size), "outputs.bin cannot be written");
#define SAVE_INPUT(k) SAVE(INPUT(k), model_size_of_input_##k)
#define SAVE_OUTPUT(k) SAVE(OUTPUT(k), model_size_of_output_##k)

static void print_figure(const char *label, uint64_t number) {
    char text[21] = {0};
    size_t start = sizeof text - 1;
    for (; number > 0 || start == sizeof text - 1; number /= 10)
        text[--start] = (char)('0' + number % 10);
    board_print(label);
    board_print(text + start);
}

static unsigned char stale_byte(size_t position, unsigned number) {
    return (unsigned char)((uint32_t)(position + 7919 * number) * UINT32_C(2654435761) >> 24);
}

static void run_case(unsigned number, int inputs, int outputs) {
    for (size_t i = 0; i < sizeof memory; i++)
        memory[i] = stale_byte(i, number);
    INPUTS(LOAD_INPUT)
    ASAN_POISON_MEMORY_REGION(memory, BEFORE);
    ASAN_POISON_MEMORY_REGION(memory + AFTER, GUARD);
    board_cost cost = board_measure(invoke, arena);
    ASAN_UNPOISON_MEMORY_REGION(memory, sizeof memory);
    for (size_t i = 0; i < BEFORE; i++)
        require(memory[i] == stale_byte(i, number), "the model wrote before its arena");
    for (size_t i = AFTER; i < sizeof memory; i++)
        require(memory[i] == stale_byte(i, number), "the model wrote after its arena");
    OUTPUTS(SAVE_OUTPUT)
    INPUTS(SAVE_INPUT)
    print_figure("arena ", model_arena_size);
    print_figure(" instructions ", cost.instructions);
    print_figure(" stack ", cost.stack_bytes);
    board_print("\n");
}

int main(void) {
    int inputs = board_open("inputs.bin", false);
    int outputs = board_open("outputs.bin", true);
    require(inputs >= 0 && outputs >= 0, "inputs.bin or outputs.bin cannot be opened");
    for (unsigned number = 0; number < CASES && !problem; number++)
        run_case(number, inputs, outputs);
    if (problem) {
        board_print(problem);
        board_print("\n");
    }
    return problem != NULL;
}
