/* embed OUTPUT.c NAME FILE...: writes the files as the list NAME, of the kind that engine/core/embedded.h describes.
 * The engine's own Lua goes in as bytecode. Rule files go in as text, as bytecode and as an index of their keys, so no
 * engine compiles or scans them. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int luaopen_lpeg(lua_State *L);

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

static bool write_keys(const char *path, FILE *output) {
    static const char indexing[] = "package.path = 'engine/policy/compiler/?.lua'\n"
                                   "return require('key_scanner').index(assert(io.open(path, 'rb')):read 'a')";
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    luaL_requiref(L, "lpeg", luaopen_lpeg, false);
    lua_pushstring(L, path);
    lua_setglobal(L, "path");
    bool indexed = !luaL_dostring(L, indexing);
    if (indexed)
        write_bytes(L, lua_tostring(L, -1), lua_rawlen(L, -1), output);
    else
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    return indexed;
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
        bool is_rule_file = strstr(argv[i], "rules/") == argv[i];
        fprintf(output, "static const unsigned char file_%d[] = {\n", i);
        written &= is_module ? write_bytecode(argv[i], true, output) : write_verbatim(argv[i], output);
        fprintf(output, "0};\nstatic const unsigned char code_%d[] = {\n", i);
        written &= !is_rule_file || write_bytecode(argv[i], false, output);
        fprintf(output, "0};\nstatic const unsigned char keys_%d[] = {\n", i);
        written &= !is_rule_file || write_keys(argv[i], output);
        fputs("0};\n", output);
    }
    fprintf(output, "const npr_embedded %s[] = {\n", argv[2]);
    for (int i = 3; i < argc; i++)
        fprintf(output,
                "    {\"%s\", %zu, {file_%d, sizeof file_%d - 1}, {code_%d, sizeof code_%d - 1}, (char *)keys_%d},\n",
                argv[i], strlen(argv[i]), i, i, i, i, i);
    fputs("    {0}};\n", output);
    return fclose(output) == 0 && written ? EXIT_SUCCESS : EXIT_FAILURE;
}
