-- lua5.4 tools/reference.lua > docs/reference.md: the reference, from the declarations in schemas/ and rules/.
local root = string.match(arg[0], "^(.-)tools/reference.lua$")
local settings = dofile(root .. "schemas/settings.lua")
local scopes = dofile(root .. "schemas/facts.lua")
local decisions = dofile(root .. "schemas/decisions.lua")

-- A table of declarations by name, as a list.
local function listed(by_name, default_type)
  local list = {}
  for name, declaration in pairs(by_name or {}) do
    declaration.name, declaration.type = name, declaration.type or default_type
    table.insert(list, declaration)
  end
  table.sort(list, function(a, b)
    return a.name < b.name
  end)
  return list
end

local function accept()
  return accept
end

settings.memory = {}
local list_rules = "cd '" .. string.gsub(root, "'", [['\'']]) .. ".' && find rules -name '*.lua' | LC_ALL=C sort"
for path in io.popen(list_rules):lines() do
  local globals = setmetatable({ rule = accept, KiB = 1, MiB = 1, GiB = 1 }, { __index = _G })
  local declared = assert(loadfile(root .. path, "t", globals))().declare or {}
  for section, all in pairs { params = settings.params, memory = settings.memory, decisions = decisions } do
    for _, declaration in ipairs(listed(declared[section], "integer")) do
      declaration.about = (declaration.about or "") .. " From `" .. path .. "`."
      declaration.results = listed(declaration.results, "integer")
      table.insert(all, declaration)
    end
  end
end

local function type_of(declaration)
  local text = declaration.gives or declaration.type == "any" and "a constant or a formula" or declaration.type
  if declaration.choices then
    text = (text == "word" and "" or "list of ") .. "`" .. table.concat(declaration.choices, "`, `") .. "`"
  elseif declaration.min and declaration.min > math.mininteger then
    text = text .. " ≥ " .. declaration.min
  end
  if declaration.default ~= nil then
    text = text .. "; default " .. (declaration.default == "" and "none" or "`" .. tostring(declaration.default) .. "`")
  end
  return text .. (declaration.optional and "; optional" or declaration.required and "; required" or "")
end

local function print_table(heading, declarations)
  if #declarations > 0 then
    print("\n| " .. heading .. " | Type | Meaning |\n| --- | --- | --- |")
  end
  for _, declaration in ipairs(declarations) do
    local name, about = declaration.name, declaration.about or ""
    local alias = declaration.as and " It becomes the fact `" .. declaration.as .. "`." or ""
    if string.sub(name, 1, 1) ~= "@" then -- which no rule can name
      print(string.format("| `%s` | %s | %s%s |", name, type_of(declaration), about, alias))
    end
  end
end

print [[
# Reference of rule files

`tools/reference.lua` generates this page from `schemas/` and `rules/`. [Rules](rules.md) explains the language, and
`npurules show` prints a target's values, rules and further facts.]]

for _, section in ipairs {
  { "params", "Parameter" },
  { "memory", "Memory" },
  { "dtypes", "Field" },
  { "arguments", "Field" },
  { "spaces", "Field" },
  { "families", "Field" },
  { "moves", "Field", "A move of a family" },
  { "rewrites", "Field" },
  { "new_tensors", "Field", "A tensor of a rewrite" },
  { "new_ops", "Field", "An op of a rewrite" },
  { "binary_file", "Field", "A binary entry of `files`" },
  { "searches", "Field" },
  { "variables", "Field", "A variable of a search" },
  { "footprints", "Field", "A footprint of a search" },
  { "declare", "Field", "`declare.params` and `declare.memory`" },
  { "decision", "Field", "`declare.decisions`" },
  { "result", "Field", "A result of a declared decision" },
} do
  print("\n## " .. (section[3] or "`" .. section[1] .. "`"))
  print_table(section[2], settings[section[1]])
end

print "\n## Facts and decisions"
for _, scope in ipairs(scopes) do
  print(
    "\n### Scope `"
      .. scope.name
      .. "`\n\n"
      .. scope.about
      .. (scope.tabulated and " Its decisions are tabulated." or "")
      .. (scope.inside and " It sees the facts of `" .. scope.inside .. "` too." or "")
  )
  print_table("Fact", scope)
  for _, decision in ipairs(decisions) do
    if decision.scope == scope.name then
      print("\n#### Decision `" .. decision.name .. "`\n\n" .. decision.about)
      print_table("Result", decision.results)
    end
  end
end
