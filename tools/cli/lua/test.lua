-- Runs busted in this process, so that the specs use this very engine and its trace can be watched.
local common = require "cli.common"
local coverage = require "cli.coverage"
local npurules = require "npurules"

local threshold = tonumber(common.option "min-coverage" or 0)
if not threshold or threshold < 0 or threshold > 100 then
  cli.fail("misuse", "--min-coverage takes a percentage from 0 to 100")
end
local specs = #cli.operands > 0 and cli.operands or { "spec" }
for _, path in ipairs(specs) do
  if not cli.real_path(path) then
    cli.fail("misuse", "there is no spec file or folder " .. path)
  end
end
if not pcall(require, "busted.core") then
  cli.fail(
    "io",
    "test needs busted for Lua 5.4: `apt install lua-busted`, or `luarocks --lua-version 5.4 install busted`"
  )
end

local session = npurules._session
session.target, session.on_load, session.on_trace = common.option "target", coverage.add_rules, coverage.add_trace
session.add_assertions(require "luassert")
if session.target then
  common.open(session.target):close() -- Its rules count even if no spec opens it.
end

-- Busted ends by exiting, so its results are caught by an output handler and its exit by an error.
local function run_busted()
  local results, finished = nil, {}
  package.preload["busted.outputHandlers.npurules"] = function()
    return function()
      results = require "busted.outputHandlers.base"()
      return results
    end
  end
  _G.arg = { [0] = "busted", "--output=npurules", common.option "filter" and "--filter=" .. common.option "filter" }
  for _, path in ipairs(specs) do
    table.insert(arg, string.find(path, "^%-") and "./" .. path or path)
  end
  require("busted.compatibility").exit = function()
    error(finished, 0)
  end
  local ran, problem = pcall(require "busted.runner", { standalone = false })
  if not results or not ran and problem ~= finished then
    cli.fail("bad_input", "busted failed: " .. tostring(problem))
  end
  return results
end

-- Busted's own loader would skip A_SPEC.LUA without a word.
require("busted.modules.files.lua").match = function(_, name)
  return string.lower(string.sub(name, -4)) == ".lua"
end

local results = run_busted()
local report = { passed = results.successesCount, pending = results.pendingsCount, failures = {} }
for _, list in ipairs { results.failures, results.errors } do
  for _, failure in ipairs(list) do
    table.insert(report.failures, { name = failure.name or "", message = tostring(failure.message) })
  end
end
report.failed, report.coverage = #report.failures, coverage.report()

local function print_report()
  for _, failure in ipairs(report.failures) do
    common.say("FAILED %s\n  %s\n", failure.name, (string.gsub(failure.message, "\n", "\n  ")))
  end
  for _, file in ipairs(report.coverage.files) do
    common.say("%s: %d of %d rules fired", file.file, file.fired, file.rules)
    for _, rule in ipairs(file.unfired) do
      common.say('  %s:%d: rule "%s" of %s never fired', file.file, rule.line, rule.rule, rule.decision)
    end
  end
  common.say("Rule coverage: %s%% (%d of %d)", report.coverage.percent, report.coverage.fired, report.coverage.rules)
  common.say(
    "%d passed, %d failed%s",
    report.passed,
    report.failed,
    report.pending > 0 and ", " .. report.pending .. " skipped" or ""
  )
end

if common.json then
  common.print_json(report)
else
  print_report()
end
for _, failure in ipairs(report.failures) do
  if session.failure and string.find(failure.message, session.failure, 1, true) then
    return 2 -- A test failed because rules did not load.
  end
end
if report.passed + report.failed == 0 then
  cli.fail("bad_input", "no test ran")
elseif report.failed == 0 and 100 * report.coverage.fired < threshold * math.max(report.coverage.rules, 1) then
  cli.fail("bad_input", string.format("the rule coverage is below %s%%", threshold))
end
return report.failed > 0 and 1 or 0
