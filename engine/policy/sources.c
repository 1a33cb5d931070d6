/* Where the text of rule files comes from: the user's folders, the installed rules, and last a built-in copy of those,
 * which serves a program that is linked statically or moved away from its installation. */
#include "core/embedded.h"
#include "core/installation.h"
#include "core/words.h"
#include "policy/host.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUILT_IN "<built-in>/"
#define EMBEDDED "rules/"

const char *npr_full_search_path(npr_call *call, const char *search_path) {
    const char *installed = npr_installed_path(call, "rules");
    return npr_format(call, "%s:%s:<built-in>", search_path ? search_path : "", installed ? installed : "");
}

static int give_failure(lua_State *L, int error, const char *reason) {
    char text[128];
    lua_pushnil(L);
    lua_pushstring(L, reason ? reason : strerror_r(error, text, sizeof text));
    lua_pushboolean(L, error != ENOENT && error != ENOTDIR);
    return 3;
}

static int read_built_in(lua_State *L, const char *path) {
    npr_bytes file = npr_find_embedded(npr_engine_files, lua_pushfstring(L, EMBEDDED "%s", path + strlen(BUILT_IN)));
    if (!file.data)
        return give_failure(L, ENOENT, NULL);
    lua_pushlstring(L, file.data, file.size);
    lua_pushstring(L, path);
    return 2;
}

/* read(path, limit): at most `limit` bytes and the file's identity; or nil, the reason, and whether it exists. */
static int read_file(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    if (strncmp(path, BUILT_IN, strlen(BUILT_IN)) == 0)
        return read_built_in(L, path);
    struct stat status;
    if (stat(path, &status) != 0)
        return give_failure(L, errno, NULL);
    if (!S_ISREG(status.st_mode)) /* opening a pipe or a device could block for ever */
        return give_failure(L, EINVAL, "it is not a regular file");
    lua_Integer limit = luaL_checkinteger(L, 2);
    size_t wanted = (size_t)(status.st_size < limit ? status.st_size : limit);
    char *text = npr_take(npr_policy_of(L)->call, wanted, 1); /* before the file is open, since it can fail */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = file < 0 ? -1 : read(file, text, wanted);
    int error = errno;
    if (file >= 0)
        close(file);
    if (size != (ssize_t)wanted)
        return give_failure(L, size < 0 ? error : EIO, NULL);
    lua_pushlstring(L, text, wanted);
    lua_pushfstring(L, "%I:%I", (lua_Integer)status.st_dev, (lua_Integer)status.st_ino);
    return 2;
}

/* The shipped rule file whose text is exactly the first argument, or NULL. */
static const npr_embedded *shipped_file(lua_State *L) {
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    for (const npr_embedded *file = npr_engine_files; file->path; file++)
        if (file->bytecode.size > 0 && file->content.size == size && memcmp(file->content.data, text, size) == 0)
            return file;
    return NULL;
}

/* is_shipped(text) */
static int is_shipped(lua_State *L) {
    lua_pushboolean(L, shipped_file(L) != NULL);
    return 1;
}

/* shipped_keys(text): the index of its keys, or nil if it is not shipped. */
static int shipped_keys(lua_State *L) {
    const npr_embedded *shipped = shipped_file(L);
    lua_pushstring(L, shipped ? shipped->keys : NULL);
    return 1;
}

enum { ENTRY_DIGEST, ENTRY_OFFSET, ENTRY_WORDS };

static int compare_with_entry(const void *digest, const void *entry) {
    uint64_t wanted = *(const uint64_t *)digest;
    uint64_t found = npr_load_word(entry, ENTRY_DIGEST);
    return (wanted > found) - (wanted < found);
}

/* shipped_syntax(text): what the grammar makes of it, if a shipped file has it. See tools/cmake/syntax.lua. */
static int shipped_syntax(lua_State *L) {
    const uint8_t *index = npr_engine_syntax.data;
    uint64_t digest = npr_digest((npr_bytes){luaL_checkstring(L, 1), lua_rawlen(L, 1)});
    const uint8_t *entry = bsearch(&digest, index + NPR_WORD_BYTES, npr_load_word(index, 0),
                                   (size_t)ENTRY_WORDS * NPR_WORD_BYTES, compare_with_entry);
    if (!entry)
        return 0;
    size_t offset = npr_load_word(entry, ENTRY_OFFSET);
    if (luaL_loadbufferx(L, (const char *)index + offset, npr_engine_syntax.size - offset, "=", "b") != LUA_OK)
        return lua_error(L);
    lua_call(L, 0, 1);
    return 1;
}

/* compile(text, name, globals): a function, or nil and the syntax error. The only bytecode taken is the engine's. */
static int compile(lua_State *L) {
    const npr_embedded *shipped = shipped_file(L);
    npr_bytes code = shipped ? shipped->bytecode : (npr_bytes){lua_tostring(L, 1), lua_rawlen(L, 1)};
    int status = luaL_loadbufferx(L, code.data, code.size, luaL_checkstring(L, 2), shipped ? "b" : "t");
    if (status == LUA_ERRMEM)
        return lua_error(L);
    if (status != LUA_OK) {
        lua_pushnil(L);
        lua_insert(L, -2);
        return 2;
    }
    lua_pushvalue(L, 3);
    lua_setupvalue(L, -2, 1);
    return 1;
}

/* built_in(): for the name of each shipped rule file, the folder of its family, with its slash; or "". */
static int built_in(lua_State *L) {
    lua_newtable(L);
    for (const npr_embedded *file = npr_engine_files; file->path; file++) {
        if (strncmp(file->path, EMBEDDED, strlen(EMBEDDED)) != 0)
            continue;
        const char *path = file->path + strlen(EMBEDDED);
        const char *name = strchr(path, '/') ? strchr(path, '/') + 1 : path;
        lua_pushlstring(L, name, strlen(name) - strlen(".lua"));
        lua_pushlstring(L, path, (size_t)(name - path));
        lua_rawset(L, -3);
    }
    return 1;
}

const luaL_Reg npr_native_sources[] = {{"read", read_file},
                                       {"is_shipped", is_shipped},
                                       {"shipped_keys", shipped_keys},
                                       {"shipped_syntax", shipped_syntax},
                                       {"compile", compile},
                                       {"built_in", built_in},
                                       {NULL, NULL}};
