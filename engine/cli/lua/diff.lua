local common = require "cli.common"
local diff_rules = require "cli.diff_rules"
local npurules = require "npurules"
local wording = require "cli.wording"

local MAX_EXAMPLES = 3

local engines = { common.open(cli.operands[1]), common.open(cli.operands[2]) }

-- Events by what they are about. Within an op, a decision's events pair up in turn: tiles differ between targets.
local function index_events(trace)
  local keys, events, counts = {}, {}, {}
  for i, event in ipairs(trace) do
    local about = event.decision .. "\0" .. (event.op or event.subject or "")
    counts[about] = (counts[about] or 0) + 1
    keys[i] = about .. "\0" .. counts[about]
    events[keys[i]] = event
  end
  return keys, events
end

local function outcome_of(event)
  return event and { rule = event.rule, file = event.file, line = event.line, result = event.result }
end

local function outcome_text(outcome)
  if not outcome then
    return "not taken"
  end
  return string.format(
    '"%s"%s',
    outcome.rule,
    next(outcome.result) and " (" .. wording.fields(outcome.result) .. ")" or ""
  )
end

-- Adds the decisions that came out differently to `changes`, grouping those that changed alike.
local function compare_traces(changes, label, old_trace, new_trace)
  local old_keys, old = index_events(old_trace)
  local new_keys, new = index_events(new_trace)
  for _, key in ipairs(new_keys) do
    old_keys[#old_keys + 1] = not old[key] and key or nil
  end
  for _, key in ipairs(old_keys) do
    local event, from, to = old[key] or new[key], outcome_of(old[key]), outcome_of(new[key])
    if outcome_text(from) ~= outcome_text(to) then
      local kind = event.decision .. outcome_text(from) .. outcome_text(to)
      if not changes.by_kind[kind] then
        changes.by_kind[kind] = { decision = event.decision, from = from, to = to, about = {} }
        table.insert(changes.list, changes.by_kind[kind])
      end
      local about, places = event.op or event.subject, changes.by_kind[kind].about
      about = label and label .. (about and " " .. about or "") or about or "the graph"
      places[#places + 1] = places[#places] ~= about and about or nil
    end
  end
end

local function compile_effect(result)
  if result.error then
    return { error = result.error.message }
  end
  local effect = result.plan.arena
  effect.segments, effect.kernels = #result.plan.segments, #result.plan.kernels
  return effect
end

local function compare_on(path)
  local input, changes, report = common.read_input(path), { list = {}, by_kind = {} }, {}
  if input.graph then
    local old, new = engines[1]:compile { graph = input.graph }, engines[2]:compile { graph = input.graph }
    if old.error and new.error then
      cli.fail("bad_input", path .. ": " .. old.error.message)
    end
    if not old.error and not new.error then
      compare_traces(changes, nil, old.trace, new.trace)
    end
    report.arena = { from = compile_effect(old), to = compile_effect(new) }
  else
    report.results = {}
    for _, request in ipairs(input.requests) do
      local old, new = engines[1]:eval(request.text), engines[2]:eval(request.text)
      if old.error and old.error.code == "bad_json" then
        cli.fail("bad_input", string.format("%s:%d: %s", path, request.line, old.error.message))
      end
      compare_traces(changes, "line " .. request.line, old.trace, new.trace)
      if npurules.encode(old) ~= npurules.encode(new) then
        table.insert(report.results, { line = request.line, from = old, to = new })
      end
    end
  end
  report.decisions = changes.list
  return report
end

local function print_decisions(decisions)
  common.say("\n%s", #decisions > 0 and "Decisions that change:" or "No decision changes.")
  for _, change in ipairs(decisions) do
    local count = #change.about
    common.say("  %s: %s -> %s", change.decision, outcome_text(change.from), outcome_text(change.to))
    common.say(
      "    for %s%s",
      table.concat(change.about, ", ", 1, math.min(count, MAX_EXAMPLES)),
      count > MAX_EXAMPLES and " and " .. count - MAX_EXAMPLES .. " more" or ""
    )
  end
end

local function print_arena(from, to)
  common.say "\nArena:"
  if from.error or to.error then
    return common.say("  %s refuses the graph: %s", cli.operands[from.error and 1 or 2], from.error or to.error)
  end
  local rows = {}
  for i, key in ipairs { "reuse_end", "atomic_end", "io_end", "lower_bound", "segments", "kernels" } do
    local change = to[key] - from[key]
    rows[i] =
      { key, tostring(from[key]), "->", tostring(to[key]), change == 0 and "same" or string.format("%+d", change) }
  end
  common.print_columns("  ", rows)
end

local function brief(value)
  local text = value == nil and "nothing" or npurules.encode(value)
  return #text > 60 and string.sub(text, 1, utf8.offset(text, 0, 58) - 1) .. "..." or text
end

local function print_results(results)
  common.say("\n%s", #results > 0 and "Results that change:" or "No result changes.")
  for _, change in ipairs(results) do
    for _, key in ipairs(common.keys(change.from, change.to)) do
      local from, to = rawget(change.from, key), rawget(change.to, key)
      if from == nil or to == nil or npurules.encode(from) ~= npurules.encode(to) then
        common.say("  line %d: %s: %s -> %s", change.line, key, brief(from), brief(to))
      end
    end
  end
end

local report = cli.operands[3] and compare_on(cli.operands[3]) or {}
report.rules = diff_rules.changes(engines[1]:describe(), engines[2]:describe())
if common.json then
  common.print_json(report)
  return 0
end
diff_rules.print(report.rules)
if report.decisions and not (report.arena and (report.arena.from.error or report.arena.to.error)) then
  print_decisions(report.decisions)
end
if report.arena then
  print_arena(report.arena.from, report.arena.to)
elseif report.results then
  print_results(report.results)
end
return 0
