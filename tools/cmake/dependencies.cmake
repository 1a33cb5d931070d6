# Finds what the library stands on. It gives the target npurules_dependencies, and its libraries in NPURULES_LIBRARIES.
find_package(Lua 5.4 EXACT REQUIRED)
find_path(NPURULES_XXHASH_DIR xxhash.h REQUIRED)

# Debian has LPeg as a library. Fedora, Arch, Homebrew and LuaRocks have it as Lua's module, which links just as well.
find_library(NPURULES_LPEG_LIBRARY NAMES lua5.4-lpeg lpeg.so lpeg NAMES_PER_DIR PATH_SUFFIXES lua/5.4 REQUIRED)

set(lpeg ${NPURULES_LPEG_LIBRARY})
if(lpeg MATCHES "/lpeg[.]so$") # it has no soname, so CMake would turn its path into -llpeg
  set(lpeg "-Wl,${lpeg}")
endif()

set(NPURULES_LIBRARIES ${lpeg} ${LUA_LIBRARIES})
add_library(npurules_dependencies INTERFACE IMPORTED GLOBAL)
target_include_directories(npurules_dependencies INTERFACE ${LUA_INCLUDE_DIR} ${NPURULES_XXHASH_DIR})
target_link_libraries(npurules_dependencies INTERFACE ${NPURULES_LIBRARIES})

# An LPeg for another Lua, such as LuaJIT's, can have the same file name, and would fail only when rules are loaded.
if(NOT CMAKE_CROSSCOMPILING)
  include(CheckCSourceRuns)
  include(CMakePushCheckState)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_LIBRARIES npurules_dependencies)
  check_c_source_runs([[
    #include <lauxlib.h>
    int luaopen_lpeg(lua_State *L);
    int main(void) {
        lua_State *L = luaL_newstate();
        luaL_requiref(L, "lpeg", luaopen_lpeg, 1);
        int failed = luaL_dostring(L, "return lpeg.match(lpeg.P'a' / 'b', 'a') == 'b'") || !lua_toboolean(L, -1);
        lua_close(L);
        return failed;
    }]] NPURULES_LPEG_WORKS)
  cmake_pop_check_state()
  if(NOT NPURULES_LPEG_WORKS)
    unset(NPURULES_LPEG_WORKS CACHE)
    message(FATAL_ERROR "${NPURULES_LPEG_LIBRARY} is not an LPeg for ${LUA_LIBRARY}. Install one, as with "
      "`luarocks --lua-version 5.4 install lpeg`, and name its lpeg.so with -DNPURULES_LPEG_LIBRARY=FILE.")
  endif()
endif()
