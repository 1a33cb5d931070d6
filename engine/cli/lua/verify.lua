-- `npurules verify`: runs generated concat code on the host model in model/. See docs/verify.md.
local build = require "verify.build"
local common = require "cli.common"
local npurules = require "npurules"
local plans = require "verify.plan"
local report = require "verify.report"
local requests = require "verify.requests"
local run = require "verify.run"
local sweep = require "verify.sweep"

local DEFAULT_SWEEP, MAX_SWEEP, MAX_SYMBOL = 300, 100000, 0xffffffff
local PLAN_VERSION = 1

local function whole_number(text, what, least, most)
  local number = string.find(text, "^%d+$") and math.tointeger(tonumber(text))
  return number and number >= least and number <= most and number
    or cli.fail("misuse", string.format("%s must be a whole number from %d to %d, but is %s", what, least, most, text))
end

local function read_bound()
  local values = {}
  for _, text in ipairs(cli.options.bind) do
    local symbol, value = string.match(text, "^([%a_][%w_]*)=(.*)$")
    values[symbol or cli.fail("misuse", "--bind takes SYMBOL=N, but got " .. text)] =
      whole_number(value, "--bind " .. symbol, 1, MAX_SYMBOL)
  end
  return { values = values, used = {} }
end

local function read_file(path)
  local file <close>, problem = io.open(path, "rb")
  return file and file:read "a" or cli.fail("io", "cannot read " .. (problem or path .. ": it is not a file"))
end

local function model_paths()
  local paths = {}
  for i, path in ipairs(cli.options.model) do
    paths[i] = read_file(path) and cli.real_path(path) or cli.fail("io", "cannot find " .. path)
  end
  return paths
end

local function values_of(entries)
  local values = {}
  for name, entry in pairs(entries) do
    values[name] = entry.value
  end
  return values
end

local function chip_of(rules)
  local params = values_of(rules.params)
  return {
    params = params, dtypes = values_of(rules.dtypes), block_bytes = params.block_bytes, ub = rules.memory.ub.value,
  }
end

local function variants_of(rules)
  local variants = {}
  for _, decision in ipairs(rules.decisions) do
    for _, rule in ipairs(decision.name == "concat_variant" and decision.rules or {}) do
      if rule.result.use then
        variants[rule.result.use] = true
      end
    end
  end
  return common.keys(variants)
end

local function sweep_cases(engine, chip, count, bound)
  local cases, first_refused = {}, nil
  sweep.offer(chip, count, function(request)
    local case = requests.case(engine, chip, "case " .. #cases + 1, npurules.encode(request), bound)
    first_refused = first_refused or case.skipped and case
    cases[#cases + 1] = not case.skipped and case or nil
    return not case.skipped
  end)
  return #cases > 0 and cases or { first_refused }
end

local function read_plan(folder)
  local path = folder .. "/plan.json"
  local plan, problem = npurules.decode(read_file(path))
  local is_plan = type(plan) == "table" and type(plan.ops) == "table" and type(plan.kernels) == "table"
  -- A null in a list would end it early and hide what follows. Such a list cannot be encoded again.
  if not is_plan or plan.version ~= PLAN_VERSION or not pcall(npurules.encode, { plan.ops, plan.kernels }) then
    cli.fail("bad_input", path .. ": " .. (problem or "not a plan of version " .. PLAN_VERSION))
  end
  return plan
end

-- A folder is checked against the target that it was compiled for, unless another is named.
local function open_for(plan)
  local target = common.option "target"
  if not target and plan and type(plan.target) == "string" then
    local opened, engine = pcall(npurules.open, plan.target)
    if opened then
      return engine
    end
    io.stderr:write("npurules: warning: the plan's target is not on the search path; name its file with --target\n")
  end
  return common.open(target)
end

-- The cases, and for a graph also the opening of its kernels.h.
local function file_cases(engine, chip, path, bound)
  local input, cases = common.read_input(path), {}
  if input.graph then
    local compiled = engine:compile { graph = input.graph }
    if compiled.error then
      cli.fail(compiled.error.code, path .. ": " .. compiled.error.message)
    end
    return plans.cases(chip, compiled.plan, compiled.kernels_source, input.graph)
  end
  for i, request in ipairs(input.requests) do
    cases[i] = requests.case(engine, chip, path .. ":" .. request.line, request.text, bound)
  end
  return cases
end

local path, bound, models = cli.operands[1], read_bound(), model_paths()
local seed = whole_number(common.option "seed" or "1", "--seed", 0, math.maxinteger)
local count = whole_number(common.option "sweep" or tostring(DEFAULT_SWEEP), "--sweep", 1, MAX_SWEEP)
if path and common.option "sweep" then
  cli.fail("misuse", "verify takes either a FILE or --sweep")
end
local plan = path and cli.list(path) and read_plan(path)
local engine <close> = open_for(plan)
local rules = engine:describe()
local chip = chip_of(rules)

math.randomseed(seed)
local cases, prelude
if plan then
  chip.ub = #cli.options.target + #cli.options.set == 0 and math.tointeger(plan.ub) or chip.ub
  cases, prelude = plans.cases(chip, plan, read_file(path .. "/kernels.h"))
elseif path then
  cases, prelude = file_cases(engine, chip, path, bound)
else
  cases = sweep_cases(engine, chip, count, bound)
end
for _, symbol in ipairs(common.keys(bound.values)) do
  if not bound.used[symbol] then
    cli.fail("misuse", "--bind " .. symbol .. ": no accepted request has this symbol")
  end
end

local workshop <close> = build.workshop(models, prelude or "", chip.params.symbol_prefix)
run.all(workshop, cases)

local summary = report.summarise(cases, path and {} or variants_of(rules))
local is_graph = prelude ~= nil
summary.ok = summary.failed == 0 and (summary.verified > 0 or is_graph)
summary.target, summary.seed = rules.name, not path and seed or nil
if common.json then
  common.print_json(summary)
else
  report.print(summary)
end
return summary.ok and 0 or 1
