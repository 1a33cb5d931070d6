-- lua5.4 embed.lua, with the folder of npurules.so on LUA_CPATH.
local npurules = require "npurules"

local request = {
  dtype = "float16",
  inputs = { { shape = { "rows", 3 } }, { shape = { "rows", 5 } } },
  output = { shape = { "rows", 8 } },
  small_tail = true,
}

for _, target in ipairs { "ascend950", "ascend910b", "kirin9030" } do
  local engine <close> = npurules.open(target)
  local result = engine:concat(request)
  print(target, result.error and result.error.code or result.variant)
end
