-- Sums up the cases, for programs and for people.
local common = require "cli.common"
local npurules = require "npurules"

local report = {}

local NOTE = "This ran on a host model of the device routines, not on hardware."
local FURTHER_COUNTS = {
  { "entries", "whole kernels" }, { "programs", "model.c" }, { "addresses", "views and in place" },
  { "calls", "calls replayed" },
}
local ALIKE_FAILURES_SHOWN = 2 -- of a sweep, where one fault fails many cases

local readable = common.readable

local function failure_of(case)
  local failure, kernel = case.failure, case.failure.kernel or {}
  return {
    case = readable(case.name), kind = failure.kind, message = readable(failure.message), kernel = kernel.name,
    variant = kernel.variant or case.variants.copies and "copies", request = kernel.request or failure.request,
    bindings = failure.bindings,
  }
end

local function count_runs(summary, case)
  local key = case.by_address and "addresses" or "verified"
  summary[key], summary.calls = summary[key] + 1, summary.calls + (case.calls or 0)
  summary.symbolic = summary.symbolic + (case.jobs[1] and case.jobs[1].bindings and 1 or 0)
  for _, job in ipairs(case.jobs) do
    for what, count in pairs(job.counts or {}) do
      summary[what] = summary[what] + count
    end
  end
end

local function tally(tallies, name, case)
  local outcome = case.failure and "failed" or "verified"
  tallies[name] = tallies[name] or { verified = 0, failed = 0 }
  tallies[name][outcome] = tallies[name][outcome] + 1
end

---What --json prints, except for `ok` and `target`.
---@param cases Case[]
---@param expected_variants string[] those that a sweep should reach
---@return table
function report.summarise(cases, expected_variants)
  local summary = {
    note = NOTE, verified = 0, failed = 0, symbolic = 0, kernel_runs = 0, copies = 0, entries = 0, programs = 0,
    addresses = 0, calls = 0, variants = npurules.decode "{}", families = npurules.decode "{}",
    unreached = {}, failures = {}, skipped = {}, warnings = {},
  }
  local warnings = {}
  for _, case in ipairs(cases) do
    if case.skipped then
      table.insert(summary.skipped, { case = readable(case.name), reason = readable(case.skipped) })
    elseif case.failure then
      summary.failed = summary.failed + 1
      table.insert(summary.failures, failure_of(case))
    else
      count_runs(summary, case)
    end
    for variant in pairs(case.variants) do
      tally(summary.variants, variant, case)
    end
    if case.family and not case.by_address and not case.skipped then
      tally(summary.families, tostring(case.family), case)
    end
    for _, kernel in ipairs(case.kernels) do
      if kernel.caution and not warnings[kernel.caution] then
        warnings[kernel.caution] = { message = kernel.caution, cases = {} }
        table.insert(summary.warnings, warnings[kernel.caution])
      end
      local names, name = kernel.caution and warnings[kernel.caution].cases, readable(case.name)
      if names and names[#names] ~= name then
        names[#names + 1] = name
      end
    end
  end
  for _, variant in ipairs(expected_variants) do
    summary.unreached[#summary.unreached + 1] = not summary.variants[variant] and variant or nil
  end
  return summary
end

-- Names come from users' files, and must not steer the terminal.
local function printable(text)
  return (string.gsub(text, "%c", "?"))
end

local function print_failure(failure)
  local where = failure.variant and " (" .. (failure.kernel and failure.kernel .. ", " or "") .. failure.variant .. ")"
  common.say("FAILED %s: %s", printable(failure.case .. (where or "")), failure.kind)
  common.say("  %s", failure.message)
  if failure.request then
    common.say("  request: %s", npurules.encode(failure.request))
  end
  local options = {}
  for i, symbol in ipairs(common.keys(failure.bindings or {})) do
    options[i] = string.format("--bind %s=%d", symbol, failure.bindings[symbol])
  end
  if #options > 0 then
    common.say("  with: %s", table.concat(options, " "))
  end
end

local function print_failures(failures, most_alike)
  local seen, hidden = {}, 0
  for _, failure in ipairs(failures) do
    local key = failure.kind .. " " .. (failure.variant or "")
    seen[key] = (seen[key] or 0) + 1
    if seen[key] <= most_alike then
      print_failure(failure)
    else
      hidden = hidden + 1
    end
  end
  if hidden > 0 then
    common.say("%d more failed in the same ways; --json lists them all.", hidden)
  end
end

---Prints a summary for people. Warnings go to standard error.
---@param summary table
function report.print(summary)
  print_failures(summary.failures, summary.seed and ALIKE_FAILURES_SHOWN or math.huge)
  for _, skipped in ipairs(summary.skipped) do
    common.say("skipped %s: %s", printable(skipped.case), printable(skipped.reason))
  end
  io.stdout:flush()
  for _, warning in ipairs(summary.warnings) do
    local others = #warning.cases > 1 and string.format(" and %d more", #warning.cases - 1) or ""
    io.stderr:write("npurules: warning: ", printable(warning.cases[1] .. others .. ": " .. warning.message), "\n")
  end
  if summary.verified + summary.addresses + summary.failed == 0 then
    return common.say(summary.ok and "The graph has no concats, other moves or views to check."
      or "Nothing was verified.")
  end
  common.say("%s%s: %d verified (%d with symbolic sizes), %d failed; %d kernel runs and %d copies were right",
    summary.target, summary.seed and ", seed " .. summary.seed or "", summary.verified, summary.symbolic,
    summary.failed, summary.kernel_runs, summary.copies)
  for _, further in ipairs(FURTHER_COUNTS) do
    if summary[further[1]] > 0 then
      common.say("  %-22s %5d", further[2], summary[further[1]])
    end
  end
  for _, group in ipairs { { summary.variants, "" }, { summary.families, "family " } } do
    for _, name in ipairs(common.keys(group[1])) do
      local counts = group[1][name]
      common.say("  %-22s %5d%s", group[2] .. printable(name), counts.verified,
        counts.failed > 0 and string.format(", and %d failed", counts.failed) or "")
    end
  end
  if #summary.unreached > 0 then
    common.say("The sweep never reached: %s", table.concat(summary.unreached, ", "))
  end
  common.say("%s", summary.note)
end

return report
