/* embed OUTPUT.c NAME FILE...: writes the files as the list NAME, of the kind that engine/core/embedded.h describes.
 * The engine's own Lua goes in as bytecode. Rule files go in as text, as bytecode, as an index of their keys and as the
 * syntax of their formulas, so no engine compiles, scans or parses them. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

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

static int digest(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)XXH3_64bits(luaL_checkstring(L, 1), lua_rawlen(L, 1)));
    return 1;
}

/* Writes the string that `script` gives. Its arguments are the function npr_digest() and the paths. */
static bool write_result(const char *script, char **paths, int count, FILE *output) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    luaL_requiref(L, "lpeg", luaopen_lpeg, false);
    bool ran = !luaL_dostring(L, "package.path = 'engine/policy/compiler/?.lua'") && !luaL_loadstring(L, script) &&
               lua_checkstack(L, count + 1);
    if (ran) {
        lua_pushcfunction(L, digest);
        for (int i = 0; i < count; i++)
            lua_pushstring(L, paths[i]);
        ran = lua_pcall(L, count + 1, 1, 0) == LUA_OK;
    }
    if (ran)
        write_bytes(L, lua_tostring(L, -1), lua_rawlen(L, -1), output);
    else
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    return ran;
}

static bool write_keys(char *path, FILE *output) {
    return write_result("return require('key_scanner').index(assert(io.open((select(2, ...)), 'rb')):read 'a')", &path,
                        1, output);
}

static bool write_syntax(char **paths, int count, FILE *output) {
    fputs("static const unsigned char syntax[] = {\n", output);
    bool written = write_result("return assert(loadfile 'tools/cmake/syntax.lua')(...)", paths, count, output);
    fputs("};\nconst npr_bytes npr_engine_syntax = {syntax, sizeof syntax};\n", output);
    return written;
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
    bool has_rule_files = false;
    fputs("#include \"core/embedded.h\"\n", output);
    for (int i = 3; i < argc; i++) {
        bool is_module = strstr(argv[i], "engine/policy/") == argv[i] || strstr(argv[i], "schemas/") == argv[i];
        bool is_rule_file = strstr(argv[i], "rules/") == argv[i];
        has_rule_files |= is_rule_file;
        fprintf(output, "static const unsigned char file_%d[] = {\n", i);
        written &= is_module ? write_bytecode(argv[i], true, output) : write_verbatim(argv[i], output);
        fprintf(output, "0};\nstatic const unsigned char code_%d[] = {\n", i);
        written &= !is_rule_file || write_bytecode(argv[i], false, output);
        fprintf(output, "0};\nstatic const unsigned char keys_%d[] = {\n", i);
        written &= !is_rule_file || write_keys(argv[i], output);
        fputs("0};\n", output);
    }
    written &= !has_rule_files || write_syntax(argv + 3, argc - 3, output);
    fprintf(output, "const npr_embedded %s[] = {\n", argv[2]);
    for (int i = 3; i < argc; i++)
        fprintf(output,
                "    {\"%s\", %zu, {file_%d, sizeof file_%d - 1}, {code_%d, sizeof code_%d - 1}, (char *)keys_%d},\n",
                argv[i], strlen(argv[i]), i, i, i, i, i);
    fputs("    {0}};\n", output);
    return fclose(output) == 0 && written ? EXIT_SUCCESS : EXIT_FAILURE;
}
