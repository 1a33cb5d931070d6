-- `npurules verify MODEL.tflite`: runs the target's code beside the plain kernels of `portable`, on the same machine.
local calls = require "verify.calls"
local common = require "cli.common"
local compiled = require "verify.compiled"
local findings = require "verify.findings"
local machines = require "verify.machine"
local profile = require "verify.profile"
local samples = require "verify.samples"
local watch = require "verify.watch"

local network = {}

local RULE_OPTIONS = { "target", "set", "rules-path" }
local PLAN_OPTIONS = { "donate", "donate-all", "share", "reorder", "smallest", "feed", "capacity" }
local OWN_OPTIONS = common.joined(PLAN_OPTIONS, { "machine", "compiler", "runner", "profile" })
local PLAINEST = { -- not a user's own file of that name
  "--rules-path=<built-in>", "--target=portable", "--set=plain_kernels=true", "--set=rewriting=false",
}
local GAPS = { "--set", "scratch_gap=32" } -- or an overrun of scratch could hide in the op's own output
local LEAST_SECONDS, SLOWEST = 3, 50 -- a run is a hang if it takes this many times as long as the plain one

---Whether the input is a network for these rules. If not, the options that only a network takes are refused.
---@param path string?
---@param rules table
---@return boolean
function network.takes(path, rules)
  local takes = path ~= nil and common.is_tflite(path) and common.values_of(rules.params).test_compiler ~= nil
  for _, name in ipairs(takes and { "bind", "model" } or OWN_OPTIONS) do
    if common.option(name) then
      cli.fail("misuse", "--" .. name .. (takes and " is not" or " is only")
        .. " for a .tflite on a target that writes C, such as portable")
    end
  end
  return takes
end

local function passed_on(names)
  local words = {}
  for _, name in ipairs(names) do
    for _, value in ipairs(cli.options[name]) do
      words[#words + 1] = "--" .. name .. (value ~= "" and "=" .. value or "")
    end
  end
  return words
end

-- Gives the outcome; and a finding, if the program did not come to its end.
local function build_and_run(machine, built, watching, most_seconds)
  local steps, sources = watch.prepare(built, watching)
  local complaint = machine:build(built.folder, sources, most_seconds ~= nil)
  if complaint then
    return { ended = {} }, { kind = "compile error", message = findings.excerpt(complaint, built.folder) }
  end
  local status, printed, seconds = machine:run(built.folder, most_seconds)
  local outcome = watch.read(steps, printed)
  outcome.seconds = seconds
  return outcome, not outcome.done and findings.of_stop(built, outcome, status, most_seconds) or nil
end

-- The plain kernels' outcome, and each tensor's bytes by case. What an op without a kernel writes is made up.
local function run_reference(machine, reference, cases)
  local known = {}
  local outcome, found = build_and_run(machine, reference, {
    cases = cases, shows = function() return true end,
    gives = function(tensor, op)
      if not (op and op.planned.lowering) then
        local size = tensor.size or 0
        local hex = samples.make(tensor, size, cases)
        known[tensor.name] = { made_up = true }
        for case = 1, cases do
          known[tensor.name][case] = string.sub(hex, 2 * size * (case - 1) + 1, 2 * size * case)
        end
        return hex
      end
    end,
  })
  if found then
    cli.fail("bad_input", string.format("even the plain kernels do not run on this machine (%s): %s", found.kind,
      found.message))
  end
  for _, ended in ipairs(outcome.ended) do
    for _, shown in ipairs(ended.shown) do
      known[shown.tensor.name] = known[shown.tensor.name] or {}
      known[shown.tensor.name][ended.case] = shown.hex
    end
  end
  return outcome, known
end

-- The first difference, and the tensors that were right until then in its case; or nothing, and all that were right.
local function compare(outcome, expected_of)
  local right, case = {}, 1
  for _, ended in ipairs(outcome.ended) do
    right, case = ended.case == case and right or {}, ended.case
    for _, shown in ipairs(ended.shown) do
      local expected = expected_of(shown.tensor)
      if expected and expected[case] ~= shown.hex then
        return findings.of_difference(shown.tensor, case, shown.hex, expected[case]), right
      end
      right[shown.tensor.name] = expected and true
    end
  end
  return nil, right
end

---@class Trial what the runs of one verification share
---@field machine Machine
---@field reference Network
---@field plain Outcome
---@field known table<string, string[]>
---@field cases integer

-- Gives the outcome, the first finding, and what was and what could not be checked.
local function try(trial, built)
  local function expected_of(tensor)
    local known = trial.known[tensor.name]
    return known and not tensor.layout and (not tensor.size or #known[1] == 2 * tensor.size) and known or nil
  end
  local skipped = {}
  local outcome, stop = build_and_run(trial.machine, built, {
    cases = trial.cases, shows = function(tensor) return expected_of(tensor) ~= nil end,
    gives = function(tensor, op)
      local known = expected_of(tensor)
      if op and (not op.planned.lowering or known and known.made_up) then
        skipped[#skipped + 1] = op.outputs[1] == tensor.name and {
          case = op.name, reason = op.planned.lowering and "it has no plain kernel" or "it is left to the caller",
        } or nil
      elseif op then
        return nil
      end
      return table.concat(known or cli.fail("bad_input", string.format(
        'nothing can stand in for "%s", since the plain kernels have no tensor of that name and layout', tensor.name)))
    end,
  }, math.ceil(LEAST_SECONDS + SLOWEST * trial.plain.seconds))
  local found, right = compare(outcome, expected_of)
  found = found or stop
  if found then
    findings.blame(found, built, trial.reference, right)
  end
  for _, name in ipairs(built.graph.inputs) do
    right[name] = nil
  end
  return outcome, found, #common.keys(right), skipped
end

local function fault_in_calls(built)
  local sound, problem = pcall(calls.replay, built.plan, built.graph)
  return not sound and { kind = "bad plan", message = problem.fault or error(problem, 0), rules = {} }
end

-- In stripes no hook follows an op, so nothing can stand in for one.
local function can_run_unwatched(built)
  for _, op in ipairs(built.steps) do
    if not op.planned.lowering then
      return false
    end
  end
  return true
end

local function print_summary(summary)
  for _, found in ipairs(summary.failures) do
    common.say("FAILED %s: %s%s", found.case, found.kind, found.input and ", on " .. found.input or "")
    common.say("  %s", (string.gsub(found.message, "\n", "\n  ")))
    for _, rule in ipairs(found.rules) do
      common.say('  %s: rule "%s" at %s', rule.decision, rule.rule, common.where(rule))
    end
  end
  for _, skipped in ipairs(summary.skipped) do
    common.say("skipped %s: %s", skipped.case, skipped.reason)
  end
  if summary.profile then
    profile.print(summary.profile)
  end
  if summary.ok then
    common.say("%s: %d tensor%s as the plain kernels give, on %d input%s", summary.target, summary.verified,
      summary.verified == 1 and " is" or "s are", summary.inputs, summary.inputs == 1 and "" or "s")
  elseif summary.failed == 0 then
    common.say "Nothing was verified."
  end
  common.say("%s", summary.note)
end

---Verifies a network, prints the result, and gives the exit status.
---@param path string
---@param rules table
---@param seed integer
---@return integer
function network.verify(path, rules, seed)
  local params = common.values_of(rules.params)
  local machine, options = machines.open(params), passed_on(RULE_OPTIONS)
  local keeps_size = common.option "profile" or common.option "capacity"
  local built = compiled.network(path, common.joined(options, keeps_size and {} or GAPS, passed_on(PLAN_OPTIONS)),
    params.prefix)
  local trial = {
    machine = machine, reference = compiled.network(path, PLAINEST, "model"),
    cases = common.option "profile" and 1 or #samples.KINDS,
  }
  if built.plan.calls and not (can_run_unwatched(built) and can_run_unwatched(trial.reference)) then
    cli.fail("bad_input", path .. ": an op has no kernel, so the network can be verified only on whole tensors")
  elseif common.option "feed" and not built:declares "invoke_fed" then
    cli.fail("bad_input", path .. ": --feed can be verified only where the network needs no space but the arena")
  end
  math.randomseed(seed)
  trial.plain, trial.known = run_reference(machine, trial.reference, trial.cases)
  local outcome, found, verified, skipped = try(trial, built)
  if found and built.plan.calls and found.kind ~= "compile error" then -- Whole tensors show which op it is.
    found.message = found.message .. "\nIt is right on whole tensors, so a kernel may assume too much of its calls."
    found = select(2, try(trial, compiled.network(path, common.joined(options, GAPS), params.prefix))) or found
  end
  found = built.plan.calls and fault_in_calls(built) or found
  local summary = {
    ok = not found and verified > 0, target = rules.name, seed = seed, inputs = trial.cases, note = machine:note(),
    verified = verified, failed = found and 1 or 0, failures = { found }, skipped = skipped,
  }
  if found then
    found.case = found.op or "the network"
  elseif common.option "profile" then
    summary.profile = profile.summarise(built, outcome, trial.plain)
    if summary.profile.plain_instructions == 0 and verified > 0 then
      cli.fail("misuse", "--profile: this machine counts no instructions; try --machine cortex_m0")
    end
  end
  (common.json and common.print_json or print_summary)(summary)
  return summary.ok and 0 or 1
end

return network
