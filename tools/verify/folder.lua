-- A folder that `compile` wrote: its plan, and the rules that the plan was made with.
local common = require "cli.common"
local npurules = require "npurules"

local folders = {}

local PLAN_VERSIONS = { [1] = true, [2] = true, [3] = true }

local function refuse(folder, format, ...)
  cli.fail("bad_input", folder .. "/plan.json: " .. string.format(format, ...))
end

---@param folder string
---@return table
function folders.read_plan(folder)
  local plan, problem = npurules.decode(common.read_file(folder .. "/plan.json"))
  local is_plan = type(plan) == "table" and type(plan.ops) == "table" and type(plan.kernels) == "table"
  -- A null in a list would end it early and hide what follows. Such a list cannot be encoded again.
  if not is_plan or not PLAN_VERSIONS[plan.version] or not pcall(npurules.encode, plan) then
    refuse(folder, "%s", problem or "not a plan of version 1, 2 or 3")
  end
  return plan
end

-- The target and the settings that `compile` was given. A plan without `rules` has only its target's name.
local function recorded_rules(folder, plan)
  local rules = type(plan.rules) == "table" and plan.rules or {}
  local target, settings = rules.target or plan.target, rules.settings or {}
  local sound = type(target) == "string" and type(settings) == "table"
  for _, setting in ipairs(sound and settings or {}) do
    sound = sound and type(setting) == "string"
  end
  if not sound then
    refuse(folder, "it does not say which rules it was made with")
  end
  return target, settings
end

local function name_of(target)
  local engine <close> = common.open(target)
  return engine:describe().name
end

---An engine with the plan's target and settings. The user's --set comes after those. The user's --target says where
---the plan's target is now or, if it has another name, takes the place of both.
---@param folder string
---@param plan table
---@return Engine
function folders.open_rules(folder, plan)
  local target, settings = recorded_rules(folder, plan)
  local given = common.option "target"
  if given and name_of(given) ~= plan.target then
    return common.open(given)
  end
  local all = { table.unpack(settings) }
  npurules._session.settings = table.move(cli.options.set, 1, #cli.options.set, #all + 1, all)
  local opened, engine = pcall(npurules.open, given or target)
  if not opened then
    refuse(folder, "it was made with the target %s, which does not load here; name its file with --target, or its "
      .. "folder with --rules-path\n%s", target, tostring(engine))
  end
  return engine
end

---The size of ub that the plan was made for, or nil if the user asks about other rules or it has none.
---@param folder string
---@param plan table
---@param rules table the description of the rules in force
---@return integer?
function folders.ub(folder, plan, rules)
  local planned, now = math.tointeger(plan.ub), rules.memory.ub and rules.memory.ub.value or 0
  if not planned or #cli.options.target + #cli.options.set > 0 then
    return nil
  elseif plan.rules and planned ~= now then
    refuse(folder, "it was made for a ub of %d bytes, but the target %s now has %d; compile again, or name the rules "
      .. "to check it against with --target", planned, rules.name, now)
  end
  return planned
end

return folders
