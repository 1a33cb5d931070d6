/* Checked access to a FlatBuffer. Whatever would reach outside the file fails the call, and `what` names it. */
#pragma once

#include "core/call.h"

typedef struct fb_file {
    npr_call *call;
    npr_bytes bytes;
    uint64_t allowance; /* see fb_spend() */
} fb_file;

/* An absent table has no fields, so each of them reads as its default. */
typedef struct fb_table {
    fb_file *file;
    const char *what;
    bool present;
    uint64_t at, vtable, field_count;
} fb_table;

/* An absent vector is empty. */
typedef struct fb_vector {
    fb_file *file;
    uint64_t at;
    size_t count, width;
} fb_vector;

fb_file fb_open(npr_call *call, npr_bytes bytes);

/* Many references may lead to one part of a file, so a small file could stand for a huge model. Each part is paid for
 * whenever it is read, from an allowance in proportion to the file's size. */
void fb_spend(fb_file *file, uint64_t bytes);

npr_bytes fb_range(fb_file *file, uint64_t at, uint64_t size, const char *what);
fb_table fb_root(fb_file *file, const char *what);

/* A little-endian integer of `width` bytes, with a sign. */
int64_t fb_decode(const void *bytes, size_t width);

/* Fields, by their ids. */
int64_t fb_signed(fb_table table, unsigned id, size_t width, int64_t otherwise);
uint64_t fb_unsigned(fb_table table, unsigned id, size_t width);
double fb_float(fb_table table, unsigned id);
fb_table fb_child(fb_table table, unsigned id, const char *what);
fb_vector fb_list(fb_table table, unsigned id, size_t width, const char *what);

/* A copy of a string, with '?' for each byte that is zero or no UTF-8. */
char *fb_text(fb_table table, unsigned id, const char *what);

/* Elements. `index` is below the vector's count. */
int64_t fb_signed_at(fb_vector vector, size_t index);
double fb_float_at(fb_vector vector, size_t index);
npr_bytes fb_elements(fb_vector vector);

/* An element of a vector of tables, at an index that came from the file. */
fb_table fb_table_at(fb_vector vector, uint64_t index, const char *what);
