-- lua5.4 tools/reference.lua > docs/reference.md: the reference of rule files, from the declarations in schemas/.
local folder = string.match(arg[0], "^(.-)tools/reference.lua$") .. "schemas/"
local settings = dofile(folder .. "settings.lua")
local scopes = dofile(folder .. "facts.lua")
local decisions = dofile(folder .. "decisions.lua")

local function type_of(declaration)
  local text = declaration.type
  if declaration.choices then
    text = (text == "word" and "" or "list of ") .. "`" .. table.concat(declaration.choices, "`, `") .. "`"
  elseif declaration.min and declaration.min > math.mininteger then
    text = text .. " ≥ " .. declaration.min
  end
  if declaration.default ~= nil then
    text = text .. "; default " .. tostring(declaration.default)
  end
  return text .. (declaration.optional and "; optional" or declaration.required and "; required" or "")
end

local function print_table(heading, declarations)
  if #declarations > 0 then
    print("\n| " .. heading .. " | Type | Meaning |\n| --- | --- | --- |")
  end
  for _, declaration in ipairs(declarations) do
    local alias = declaration.as and " It becomes the fact `" .. declaration.as .. "`." or ""
    print(string.format("| `%s` | %s | %s%s |", declaration.name, type_of(declaration), declaration.about, alias))
  end
end

print [[
# Reference of rule files

`tools/reference.lua` generates this page from `schemas/`. [Rules](rules.md) explains the language, and `npurules show`
prints a target's values, rules and further facts.]]

for _, section in ipairs {
  { "params", "Parameter" },
  { "memory", "Memory" },
  { "dtypes", "Field" },
  { "arguments", "Field" },
  { "declare", "Field" },
} do
  print("\n## `" .. section[1] .. "`")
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
  )
  print_table("Fact", scope)
  for _, decision in ipairs(decisions) do
    if decision.scope == scope.name then
      print("\n#### Decision `" .. decision.name .. "`\n\n" .. decision.about)
      print_table("Result", decision.results)
    end
  end
end
