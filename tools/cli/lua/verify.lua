-- `npurules verify`: runs generated code on the host model in model/, or a network on a board. See docs/verify.md.
local build = require "verify.build"
local common = require "cli.common"
local folders = require "verify.folder"
local network = require "verify.network"
local npurules = require "npurules"
local plans = require "verify.plan"
local report = require "verify.report"
local requests = require "verify.requests"
local run = require "verify.run"
local sweep = require "verify.sweep"

local DEFAULT_SWEEP, MAX_SWEEP, MAX_SYMBOL = 300, 100000, 0xffffffff
local values_of = common.values_of
local SOURCE_EXTENSIONS = { c = true, h = true, cpp = true }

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

local function model_paths()
  local paths = {}
  for i, path in ipairs(cli.options.model) do
    paths[i] = common.read_file(path) and cli.real_path(path) or cli.fail("io", "cannot find " .. path)
  end
  return paths
end

local function chip_of(rules, planned_ub)
  local params, ub = values_of(rules.params), planned_ub or values_of(rules.memory).ub or 0
  return {
    params = params, dtypes = values_of(rules.dtypes), block_bytes = params.block_bytes or 1,
    ub = ub, usable_ub = math.max(ub - (params.ub_reserve or 0), 0),
  }
end

local function variant_rules(rules)
  for _, decision in ipairs(rules.decisions) do
    if decision.name == "concat_variant" then
      return decision.rules
    end
  end
  return {}
end

local function variants_of(rules)
  local variants = {}
  for _, rule in ipairs(variant_rules(rules)) do
    if rule.result.use then
      variants[rule.result.use] = true
    end
  end
  return common.keys(variants)
end

local function sweep_cases(engine, chip, count, bound)
  local cases, first_refused = {}, nil
  sweep.offer(chip, count, function(request)
    local case = requests.case(engine, chip, "case " .. #cases + 1, npurules.encode(request), bound)
    if case.skipped then
      first_refused = first_refused or case
    else
      table.insert(cases, case)
    end
    return not case.skipped
  end)
  return #cases > 0 and cases or { first_refused }
end

-- The C and C++ among a plan's files. A plan that lists none has kernels.h.
local function sources_of(plan, read)
  local files = {}
  for _, name in ipairs(type(plan.files) == "table" and plan.files or { "kernels.h" }) do
    local extension = string.match(tostring(name), "^[^/]+%.(%a+)$")
    files[name] = SOURCE_EXTENSIONS[extension] and read(name) or nil
  end
  return files
end

-- For a graph, its plan and files; otherwise the cases of the requests.
local function read_input(engine, chip, path, bound)
  local input, cases = common.read_input(path), {}
  if input.graph then
    local compiled = engine:compile { graph = input.graph }
    if compiled.error then
      cli.fail(compiled.error.code, path .. ": " .. compiled.error.message)
    end
    return compiled.plan, sources_of(compiled.plan, function(name) return compiled.files[name] end)
  end
  for i, request in ipairs(input.requests) do
    cases[i] = requests.case(engine, chip, path .. ":" .. request.line, request.text, bound)
  end
  return nil, nil, cases
end

local path, bound, models = cli.operands[1], read_bound(), model_paths()
local seed = whole_number(common.option "seed" or "1", "--seed", 0, math.maxinteger)
local count = whole_number(common.option "sweep" or tostring(DEFAULT_SWEEP), "--sweep", 1, MAX_SWEEP)
if path and common.option "sweep" then
  cli.fail("misuse", "verify takes either a FILE or --sweep")
end
local plan = path and cli.list(path) and folders.read_plan(path)
local engine <close> = plan and folders.open_rules(path, plan) or common.open(common.option "target")
local rules = engine:describe()
if network.takes(path, rules) then
  return network.verify(path, rules, seed)
end
local chip = chip_of(rules, plan and folders.ub(path, plan, rules))

math.randomseed(seed)
local cases, prelude, files
if plan then
  files = sources_of(plan, function(name) return common.read_file(path .. "/" .. name) end)
elseif path then
  plan, files, cases = read_input(engine, chip, path, bound)
elseif #variant_rules(rules) == 0 then
  cli.fail("misuse", rules.name .. " has no concat routines to sweep; give a graph, or a folder that compile wrote")
else
  cases = sweep_cases(engine, chip, count, bound)
end
if plan then
  local graph_text = plan.calls and cli.real_path(path .. "/graph.json") and common.read_file(path .. "/graph.json")
  cases, prelude = plans.cases(chip, plan, files, graph_text)
end
for _, symbol in ipairs(common.keys(bound.values)) do
  if not bound.used[symbol] then
    cli.fail("misuse", "--bind " .. symbol .. ": no accepted request has this symbol")
  end
end

local workshop <close> = build.workshop(chip, models, prelude or "", files or {})
run.all(workshop, cases)

local summary = report.summarise(cases, path and {} or variants_of(rules))
local only_skipped = summary.addresses == 0 and #summary.skipped > 0
summary.ok = summary.failed == 0 and (summary.verified > 0 or prelude ~= nil and not only_skipped)
summary.target, summary.seed = rules.name, not path and seed or nil
if common.json then
  common.print_json(summary)
else
  report.print(summary)
end
return summary.ok and 0 or 1
