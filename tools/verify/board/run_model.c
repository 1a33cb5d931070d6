/* Runs a compiled model on a few cases, in memory full of stale bytes and between guards. It needs no files: the cases
 * are compiled in, and it prints what it finds.
 *
 *     case ADDRESS                      a case begins, with the memory at that address
 *     step INSTRUCTIONS STACK_BYTES     a step has ended
 *     bytes HEX                         the contents of its next place that is shown
 *     stray OFFSET                      it changed a byte of the memory that is not its own, so the run ends
 *     problem TEXT                      another reason to end
 *
 * A step is the whole run, or one op if model_after_op calls watch_after_op(). */
#include "board.h"

#include <string.h>

#if defined __has_feature
#if __has_feature(address_sanitizer) && !defined __SANITIZE_ADDRESS__
#define __SANITIZE_ADDRESS__
#endif
#endif
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
const char *__asan_default_options(void) {
    return "detect_leaks=0"; /* nothing is allocated, and the search fails under a debugger */
}
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

/* What a step may do with a place, and what happens to the place before or after it. */
enum { READ = 1, WRITTEN = 2, SHOWN = 4, FED = 8, STALE = 16 };

typedef struct {
    unsigned step, use;
    size_t offset, size;        /* in the memory; for an input that is fed, among all such inputs */
    const unsigned char *given; /* or NULL: the bytes that it gets after the step, case after case */
} place;

/* This defines CASES, MEMORY_SIZE, MEMORY_ALIGNMENT and FED_BYTES; RUN(memory), which may use `feed` and `skip_op`;
 * and `places`, in the order of their steps. Step 0 comes before the run and has the inputs, in their order. */
#include "cases.h"

/* C99 cannot align an array, so there is room to move the memory. `earlier` has its bytes before the step. */
static unsigned char room[MEMORY_SIZE + MEMORY_ALIGNMENT], earlier[MEMORY_SIZE], asked[FED_BYTES + 1], *memory;
static const place *const end = places + sizeof places / sizeof *places, *next;
static unsigned this_case, step;
static size_t own_stack_bytes;

static void print_number(const char *label, uint64_t number) {
    static char text[21];
    size_t start = sizeof text - 1;
    for (; number > 0 || start == sizeof text - 1; number /= 10)
        text[--start] = (char)('0' + number % 10);
    board_print(label);
    board_print(text + start);
}

static void print_bytes(const unsigned char *bytes, size_t size) {
    static char text[2049];
    board_print("\nbytes ");
    for (const unsigned char *last = bytes + size; bytes < last; board_print(text)) {
        char *to = text;
        for (; bytes < last && to < text + sizeof text - 1; bytes++) {
            *to++ = "0123456789abcdef"[*bytes >> 4];
            *to++ = "0123456789abcdef"[*bytes & 15];
        }
        *to = '\0';
    }
}

static void require(bool holds, const char *otherwise) {
    if (!holds) {
        board_print("\nproblem ");
        board_print(otherwise);
        board_print("\n");
        board_exit(1);
    }
}

static void feed(void *user, int input, size_t offset, size_t size, void *to) {
    require(user == memory, "the model changed the feed's user pointer");
    require(input >= 0 && input < end - places && places[input].use == FED, "the model asked for an unknown input");
    const place *fed = &places[input];
    require(offset <= fed->size && size <= fed->size - offset, "the model asked for bytes outside an input");
    /* A profile counts this function too, so it has no loop over bytes. */
    require(!memchr(asked + fed->offset + offset, 1, size), "the model asked for a byte twice");
    memset(asked + fed->offset + offset, 1, size);
    memcpy(to, fed->given + this_case * fed->size + offset, size);
}

static void skip_op(void *user, int op) {
    (void)user;
    (void)op;
}

static void make_stale(size_t offset, size_t size) {
    for (size_t i = offset; i < offset + size; i++)
        memory[i] = (unsigned char)((uint32_t)(i + 7919 * this_case) * UINT32_C(2654435761) >> 24);
}

static void begin_step(void) {
    step++;
    for (const place *p = next; p < end && p->step == step; p++)
        if (p->use & STALE)
            make_stale(p->offset, p->size);
    memcpy(earlier, memory, MEMORY_SIZE);
    ASAN_POISON_MEMORY_REGION(room, sizeof room);
    for (const place *p = next; p < end && p->step == step; p++)
        if (p->use & (READ | WRITTEN))
            ASAN_UNPOISON_MEMORY_REGION(memory + p->offset, p->size);
}

static void refuse_stray_writes(void) {
    for (const place *p = next; p < end && p->step == step; p++)
        if (p->use & WRITTEN)
            memcpy(earlier + p->offset, memory + p->offset, p->size);
    if (memcmp(earlier, memory, MEMORY_SIZE) == 0)
        return;
    size_t offset = 0;
    while (earlier[offset] == memory[offset])
        offset++;
    print_number("\nstray ", offset);
    board_print("\n");
    board_exit(1);
}

static void show_and_give(void) {
    for (; next < end && next->step == step; next++) {
        if (next->use & SHOWN)
            print_bytes(memory + next->offset, next->size);
        if (next->given && next->use != FED)
            memcpy(memory + next->offset, next->given + this_case * next->size, next->size);
    }
    board_print("\n");
}

static void end_step(board_cost cost) {
    ASAN_UNPOISON_MEMORY_REGION(room, sizeof room);
    refuse_stray_writes();
    print_number("step ", cost.instructions);
    print_number(" ", cost.stack_bytes > own_stack_bytes ? cost.stack_bytes - own_stack_bytes : 0);
    show_and_give();
}

void watch_after_op(void);
void watch_after_op(void) {
    end_step(board_stop());
    begin_step();
    board_start();
}

static void run_case(void) {
    make_stale(0, MEMORY_SIZE);
    memset(asked, 0, sizeof asked);
    print_number("case ", (uintptr_t)memory);
    step = 0;
    next = places;
    show_and_give();
    begin_step();
    board_start();
    own_stack_bytes = board_stop().stack_bytes;
    board_start();
    RUN(memory);
    end_step(board_stop());
}

int main(void) {
    (void)feed;
    (void)skip_op;
    memory = room + (MEMORY_ALIGNMENT - (uintptr_t)room % MEMORY_ALIGNMENT) % MEMORY_ALIGNMENT;
    for (this_case = 0; this_case < CASES; this_case++)
        run_case();
    board_print("done\n");
    return 0;
}
