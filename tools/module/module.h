/* The Lua module "npurules". It uses only the public API. */
#pragma once

#include "npurules.h"

#include <jansson.h>
#include <lua.h>

NPR_API int luaopen_npurules(lua_State *L);

/* json.c: encode(value) gives text; decode(text) gives a value, or nil and the problem. */
int npr_lua_encode(lua_State *L);
int npr_lua_decode(lua_State *L);
