local common = require "cli.common"
local diff_rules = require "cli.diff_rules"
local npurules = require "npurules"
local wording = require "cli.wording"

local MAX_EXAMPLES = 3

local engines = { common.open(cli.operands[1]), common.open(cli.operands[2]) }

local function outcome_of(event)
  return event
    and { rule = event.rule, file = event.file, line = event.line, result = event.result, vetoed = event.vetoed }
end

local function outcome_text(outcome)
  if not outcome then
    return "not taken"
  elseif outcome.vetoed then
    return string.format('"%s" is vetoed', outcome.rule)
  end
  return string.format(
    '"%s"%s',
    outcome.rule,
    next(outcome.result) and " (" .. wording.fields(outcome.result) .. ")" or ""
  )
end

-- Pairs the events of two traces that differ. Those with the same subject and outcome cancel out. What is left of an
-- op's decision pairs up by subject and then in turn, since tiles differ between targets.
local function pair_events(old_trace, new_trace)
  local paired, partner_of = {}, {}
  local function topic(event)
    return event.decision .. (event.vetoed and "!" or "") .. "\0" .. (event.op or event.subject or "")
  end
  local function subject(event)
    return topic(event) .. "\0" .. (event.subject or "")
  end
  for _, key_of in ipairs {
    function(event) return subject(event) .. outcome_text(outcome_of(event)) end,
    subject,
    function(event) return topic(event) .. outcome_text(outcome_of(event)) end,
    topic,
  } do
    local waiting = {}
    for i = #new_trace, 1, -1 do
      if not partner_of[new_trace[i]] then
        local key = key_of(new_trace[i])
        waiting[key] = waiting[key] or {}
        table.insert(waiting[key], new_trace[i])
      end
    end
    for _, event in ipairs(old_trace) do
      local partner = not partner_of[event] and table.remove(waiting[key_of(event)] or {})
      if partner then
        partner_of[event], partner_of[partner] = partner, event
      end
    end
  end
  -- One more event that comes out as others of its op do, such as for a shorter last tile, is no change either.
  local function unmatched(trace, others, side)
    local seen = {}
    for _, event in ipairs(others) do
      seen[topic(event) .. outcome_text(outcome_of(event))] = event.op ~= nil
    end
    for _, event in ipairs(trace) do
      if partner_of[event] and side == "old" then
        table.insert(paired, { old = event, new = partner_of[event] })
      elseif not partner_of[event] and not seen[topic(event) .. outcome_text(outcome_of(event))] then
        table.insert(paired, { [side] = event })
      end
    end
  end
  unmatched(old_trace, new_trace, "old")
  unmatched(new_trace, old_trace, "new")
  return paired
end

-- Adds the decisions that came out differently to `changes`, grouping those that changed alike.
local function compare_traces(changes, label, old_trace, new_trace)
  for _, pair in ipairs(pair_events(old_trace, new_trace)) do
    local event, from, to = pair.old or pair.new, outcome_of(pair.old), outcome_of(pair.new)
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
  effect.spaces = {}
  for _, space in ipairs(result.plan.spaces or {}) do
    effect.spaces[space.name] = space.name ~= "arena" and space.size or nil
  end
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
  local function add_row(name, old, new)
    local change = old == new and "same" or string.format("%+d", new - old)
    table.insert(rows, { name, tostring(old), "->", tostring(new), change })
  end
  for _, key in ipairs { "reuse_end", "atomic_end", "io_end", "lower_bound", "segments", "kernels" } do
    add_row(key, from[key], to[key])
  end
  for _, name in ipairs(common.keys(from.spaces, to.spaces)) do
    add_row("space " .. name, from.spaces[name] or 0, to.spaces[name] or 0)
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
