/* Files that tools/cmake/embed.c builds into a program. */
#pragma once

#include "npurules.h"

#include <string.h>

/* A list of these ends with a NULL path. Each file is followed by a terminator that its size leaves out. */
typedef struct npr_embedded {
    const char *path; /* from the top of the source tree */
    size_t path_size;
    npr_bytes content;
    npr_bytes bytecode; /* of a rule file, with its lines */
    const char *keys;   /* where a rule file sets them: see policy/compiler/key_scanner.lua */
} npr_embedded;

/* The engine's own Lua, the declarations in schemas/, and the shipped rules. */
extern const npr_embedded npr_engine_files[];

/* The syntax of the shipped rules' formulas and templates: see tools/cmake/syntax.lua. */
extern const npr_bytes npr_engine_syntax;

/* `data` is NULL if there is no such file. */
static inline npr_bytes npr_find_embedded(const npr_embedded *files, const char *path) {
    size_t size = strlen(path);
    while (files->path && (files->path_size != size || memcmp(files->path, path, size) != 0))
        files++;
    return files->content;
}
