local common = require "cli.common"
local npurules = require "npurules"

-- The search path is the same for every target, and the base always loads unless a user's file takes its name.
local folders = common.open("base"):describe().search_path
local listed, targets = {}, {}

local function add_target(folder, file, in_family)
  local name = string.match(file, "^([^.].*)%.lua$")
  if not name or listed[name] or string.find(name, "_spec$") then
    return
  end
  local opened, engine = pcall(npurules.open, name)
  local rules = opened and engine:describe() or { file = folder .. "/" .. file }
  if in_family and not opened then -- a family's folder also holds the parts that its targets include
    return
  end
  listed[name] = true
  targets[#targets + 1] = {
    name = name,
    parent = rules.extends,
    about = rules.about,
    abstract = rules.abstract or false,
    file = rules.file,
    error = not opened and engine or nil,
  }
end

for _, folder in ipairs(folders) do
  for _, entry in ipairs(cli.list(folder) or {}) do
    add_target(folder, entry, false)
    for _, file in ipairs(cli.list(folder .. "/" .. entry) or {}) do
      add_target(folder .. "/" .. entry, file, true)
    end
  end
end
table.sort(targets, function(a, b)
  return a.name < b.name
end)

if common.json then
  common.print_json(targets)
  return 0
end
local rows = { { "TARGET", "PARENT", "ABOUT" } }
for i, target in ipairs(targets) do
  local about = target.error and "does not load: " .. string.match(target.error, "[^\n]*")
    or target.about
    or target.file
  rows[i + 1] = { target.name, target.parent or "-", about }
end
common.print_columns("", rows)
return 0
