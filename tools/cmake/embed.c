/* embed OUTPUT.c NAME FILE...: writes the files as the list NAME, of the kind that engine/core/embedded.h describes.
 * The engine's own Lua goes in as bytecode, and rule files as both text and bytecode, so no engine compiles either. */
#include <lauxlib.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int write_bytes(lua_State *L, const void *bytes, size_t size, void *output) {
    (void)L;
    for (size_t i = 0; i < size; i++)
        fprintf(output, "%u,%s", ((const unsigned char *)bytes)[i], i % 32 == 31 ? "\n" : "");
    return 0;
}

static bool write_bytecode(const char *path, bool stripped, FILE *output) {
    lua_State *L = luaL_newstate();
    bool compiled = luaL_loadfile(L, path) == LUA_OK;
    if (compiled)
        lua_dump(L, write_bytes, output, stripped);
    else
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    return compiled;
}

static bool write_verbatim(const char *path, FILE *output) {
    FILE *input = fopen(path, "rb");
    char bytes[4096];
    while (input && !feof(input) && !ferror(input))
        write_bytes(NULL, bytes, fread(bytes, 1, sizeof bytes, input), output);
    bool read = input && !ferror(input);
    return input && fclose(input) == 0 && read;
}

int main(int argc, char **argv) {
    FILE *output = argc > 2 ? fopen(argv[1], "w") : NULL;
    if (!output)
        return EXIT_FAILURE;
    bool written = true;
    fputs("#include \"core/embedded.h\"\n", output);
    for (int i = 3; i < argc; i++) {
        bool is_module = strstr(argv[i], "engine/policy/") == argv[i] || strstr(argv[i], "schemas/") == argv[i];
        fprintf(output, "static const unsigned char file_%d[] = {\n", i);
        written &= is_module ? write_bytecode(argv[i], true, output) : write_verbatim(argv[i], output);
        fprintf(output, "0};\nstatic const unsigned char code_%d[] = {\n", i);
        written &= strstr(argv[i], "rules/") != argv[i] || write_bytecode(argv[i], false, output);
        fputs("0};\n", output);
    }
    fprintf(output, "const npr_embedded %s[] = {\n", argv[2]);
    for (int i = 3; i < argc; i++)
        fprintf(output, "    {\"%s\", {file_%d, sizeof file_%d - 1}, {code_%d, sizeof code_%d - 1}},\n", argv[i], i, i,
                i, i);
    fputs("    {0}};\n", output);
    return fclose(output) == 0 && written ? EXIT_SUCCESS : EXIT_FAILURE;
}
