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

-- Each is a folder of rules/, its heading, and what it is for. The first has what no folder owns.
local PARTS = {
  { "", "The language", "What any rule file can use." },
  { "shared", "Shared rules", "What `core` declares, and what `shared/int8` adds." },
  { "portable", "Portable C", "What `portable` declares, and the Cortex-M targets inherit." },
  { "cortex_m", "Cortex-M", "What `cortex_m4` and `cortex_m55` add." },
  { "ethos", "Ethos", "What `ethos_u55` and `ethos_u65` declare." },
  { "ascend", "Ascend", "Segments, the pool, argument formats and concat routines. Only Ascend's rules use these." },
}
-- What is built in belongs to Ascend if only its files set it, unless it is listed here.
local GENERAL = {
  tensor_alignment = true, tensor_padding = true, device_memory = true, op_entry = true, op_check = true,
  tile_buffers = true, tile_limits = true, op_workspace_region = true,
}
local ASCEND_SCOPES = {
  arena = true, block = true, run = true, buffer = true, slot = true, argument = true, entry = true, concat = true,
  tensor = true, kernel = true,
}

local setters = {} -- by the name of a parameter or a decision: the folders whose files set it

local function read_rules(path)
  local globals = setmetatable({ rule = accept, KiB = 1, MiB = 1, GiB = 1 }, { __index = _G })
  local content, folder = assert(loadfile(root .. path, "t", globals))(), string.match(path, "^rules/([^/]*)")
  for section, all in pairs { params = settings.params, memory = settings.memory, decisions = decisions } do
    for _, declaration in ipairs(listed((content.declare or {})[section], "integer")) do
      declaration.part, declaration.results = folder, listed(declaration.results, "integer")
      table.insert(all, declaration)
    end
    for name in pairs(content[section] or {}) do
      setters[name] = setters[name] or {}
      setters[name][folder] = true
    end
  end
end

local function part_of(declaration)
  local folders = setters[declaration.name] or {}
  local only_ascend = folders.ascend and not next(folders, next(folders)) and not GENERAL[declaration.name]
  return declaration.part or (only_ascend or ASCEND_SCOPES[declaration.scope]) and "ascend" or ""
end

local function of_part(declarations, part)
  local own = {}
  for _, declaration in ipairs(declarations) do
    own[#own + 1] = part_of(declaration) == part and declaration or nil
  end
  return own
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

local function print_section(heading, column, declarations)
  if #declarations > 0 then
    print("\n### " .. heading)
    print_table(column, declarations)
  end
end

-- A scope's facts stand in the part that owns it. Other parts may add decisions to it.
local function print_scope(scope, part)
  local owns = (ASCEND_SCOPES[scope.name] and "ascend" or "") == part
  if owns then
    print(string.format("\n### Scope `%s`\n\n%s%s%s", scope.name, scope.about,
      scope.tabulated and " Its decisions are tabulated." or "",
      scope.inside and " It sees the facts of `" .. scope.inside .. "` too." or ""))
    print_table("Fact", scope)
  end
  for _, decision in ipairs(of_part(decisions, part)) do
    if decision.scope == scope.name then
      print(string.format("\n%s Decision `%s`\n\n%s%s", owns and "####" or "###", decision.name, decision.about,
        owns and "" or " Its scope is `" .. scope.name .. "`."))
      print_table("Result", decision.results)
    end
  end
end

-- The keys of `settings` that list the fields of some entry, and their headings.
local ENTRIES = {
  { "dtypes" },
  { "spaces" },
  { "families" },
  { "moves", "A move of a family" },
  { "rewrites" },
  { "new_tensors", "A tensor of a rewrite" },
  { "new_ops", "An op of a rewrite" },
  { "binary_file", "A binary entry of `files`" },
  { "searches" },
  { "variables", "A variable of a search" },
  { "footprints", "A footprint of a search" },
  { "declare", "`declare.params` and `declare.memory`" },
  { "decision", "`declare.decisions`" },
  { "result", "A result of a declared decision" },
}

settings.memory = {}
local list_rules = "cd '" .. string.gsub(root, "'", [['\'']]) .. ".' && find rules -name '*.lua' | LC_ALL=C sort"
for path in io.popen(list_rules):lines() do
  read_rules(path)
end

print [[
# Reference of rule files

`tools/reference.lua` generates this page from `schemas/` and `rules/`. [Rules](rules.md) explains the language, and
`npurules show` prints a target's values, rules and further facts.

| Part | Holds |
| --- | --- |]]
for _, part in ipairs(PARTS) do
  print(string.format("| [%s](#%s) | %s |", part[2], (string.gsub(string.lower(part[2]), " ", "-")), part[3]))
end

for _, each in ipairs(PARTS) do
  local part, heading = table.unpack(each)
  print("\n## " .. heading)
  print_section("`params`", "Parameter", of_part(settings.params, part))
  print_section("`memory`", "Memory", of_part(settings.memory, part))
  for _, entry in ipairs(part == "" and ENTRIES or part == "ascend" and { { "arguments" } } or {}) do
    print_section(entry[2] or "`" .. entry[1] .. "`", "Field", settings[entry[1]])
  end
  for _, scope in ipairs(scopes) do
    print_scope(scope, part)
  end
end
