local common = require "cli.common"
local diff_rules = require "cli.diff_rules"
local npurules = require "npurules"
local wording = require "cli.wording"

local MAX_EXAMPLES, MAX_VALUES = 3, 10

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
  -- One more event of a decision that both sides take for its op, such as for a shorter last tile, is no change of
  -- its own, unless it brings in another rule.
  local function unmatched(trace, others, side)
    local seen = {}
    local function rule_of(event)
      return topic(event) .. "\0" .. event.rule
    end
    for _, event in ipairs(others) do
      seen[rule_of(event)] = event.op ~= nil
      if partner_of[event] then
        seen[rule_of(partner_of[event])] = event.op ~= nil
      end
    end
    for _, event in ipairs(trace) do
      if partner_of[event] and side == "old" then
        table.insert(paired, { old = event, new = partner_of[event] })
      elseif not partner_of[event] and not seen[rule_of(event)] then
        table.insert(paired, { [side] = event })
      end
    end
  end
  unmatched(old_trace, new_trace, "old")
  unmatched(new_trace, old_trace, "new")
  return paired
end

-- What differs between two outcomes, for people: the rule if it is another, and the results that are not the same.
local function change_text(from, to)
  if not from or not to or from.vetoed or to.vetoed then
    return outcome_text(from) .. " -> " .. outcome_text(to)
  end
  local old, new = wording.differing_fields(from.result, to.result)
  if from.rule == to.rule then
    return string.format('"%s": %s', from.rule, wording.changed_fields(old, new))
  end
  return outcome_text { rule = from.rule, result = old } .. " -> " .. outcome_text { rule = to.rule, result = new }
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
      if label then
        about = about and label .. " " .. about or label
      end
      if places[#places] ~= (about or "the graph") then
        table.insert(places, about or "the graph")
      end
    end
  end
end

local function compile_effect(result)
  if result.error then
    return { error = result.error.message }
  end
  local effect = result.plan.arena
  effect.segments, effect.kernels = #result.plan.segments, #(result.plan.kernels or {})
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

local function add_places(list, places)
  for _, place in ipairs(places) do
    if not list[place] then
      list[place] = true
      table.insert(list, place)
    end
  end
end

local function shortened(text, length)
  return #text > length and string.sub(text, 1, utf8.offset(text, 0, length - 2) - 1) .. "..." or text
end

local function places_text(places)
  local shown = math.min(#places, MAX_EXAMPLES)
  return table.concat(places, ", ", 1, shown) .. (#places > shown and " and " .. #places - shown .. " more" or "")
end

-- One entry for each decision and pair of rules. It has the text of its first change, the places where the change is
-- the `same`, and those where it has `other` values. The entries of one decision stand together.
local function entries_of(changes)
  local entries, entry_of, rank_of = {}, {}, {}
  for i, change in ipairs(changes) do
    local text = change_text(change.from, change.to)
    local key = npurules.encode { change.decision, (change.from or {}).rule or false, (change.to or {}).rule or false }
    rank_of[change.decision] = rank_of[change.decision] or i
    if not entry_of[key] then
      local rank = rank_of[change.decision] * #changes + i
      entry_of[key] = { decision = change.decision, text = text, rank = rank, same = {}, other = {} }
      table.insert(entries, entry_of[key])
    end
    add_places(entry_of[key][text == entry_of[key].text and "same" or "other"], change.about)
  end
  table.sort(entries, function(a, b) return a.rank < b.rank end)
  return entries
end

-- These grow with the graph, so any rewrite changes them.
local EFFORTS = { compile_effort = true, plan_budget = true }

-- The rule of a change that may only follow from others: one target alone takes the decision, or allows more effort.
local function following(change)
  if change.from and change.to then
    return EFFORTS[change.decision] and change.from.rule == change.to.rule and change.to
  end
  return change.from or change.to
end

-- Such a change is kept if its rule is one that differs.
local function without_consequences(changes, rule_changes)
  local differs, kept = {}, {}
  for _, change in ipairs(rule_changes) do
    differs[npurules.encode { change.decision or false, change.name }] = true
  end
  for _, change in ipairs(changes) do
    local only = following(change)
    if not only or only.vetoed or differs[npurules.encode { change.decision, only.rule }] then
      table.insert(kept, change)
    end
  end
  return #kept > 0 and kept or changes
end

local function print_decisions(changes)
  common.say("\n%s", #changes > 0 and "Decisions that change:" or "No decision changes.")
  for _, entry in ipairs(entries_of(changes)) do
    local others = #entry.other > 0 and "; with other values for " .. places_text(entry.other) or ""
    common.say("  %s: %s\n    for %s%s", entry.decision, shortened(entry.text, 200), places_text(entry.same), others)
  end
end

local function print_arena(from, to)
  if from.error or to.error then
    return common.say("\n%s refuses the graph: %s", cli.operands[from.error and 1 or 2], from.error or to.error)
  end
  local rows = {}
  local function add_row(name, old, new)
    if old ~= new then
      table.insert(rows, { name, tostring(old), "->", tostring(new), string.format("%+d", new - old) })
    end
  end
  for _, key in ipairs { "reuse_end", "atomic_end", "io_end", "lower_bound", "segments", "kernels" } do
    add_row(key, from[key] or 0, to[key] or 0)
  end
  for _, name in ipairs(common.keys(from.spaces, to.spaces)) do
    add_row("space " .. name, from.spaces[name] or 0, to.spaces[name] or 0)
  end
  common.say("\n%s", #rows > 0 and "Arena:" or "The arena is the same.")
  common.print_columns("  ", rows)
end

local function brief(value)
  return shortened(value == nil and "nothing" or npurules.encode(value), 60)
end

-- Goes down to the values that differ. Lists of different lengths differ as a whole.
local function add_differences(lines, path, from, to)
  if type(from) == "table" and type(to) == "table" and #from == #to then
    for i = 1, #from do
      add_differences(lines, string.format("%s[%d]", path, i - 1), from[i], to[i])
    end
    for _, key in ipairs(#from == 0 and common.keys(from, to) or {}) do
      add_differences(lines, path == "" and key or path .. "." .. key, rawget(from, key), rawget(to, key))
    end
  elseif type(from) == "string" and type(to) == "string" and from ~= to then
    local old, new = wording.first_different_lines(from, to)
    table.insert(lines, string.format("%s: %s -> %s", path, brief(old), brief(new)))
  elseif from ~= to then
    table.insert(lines, string.format("%s: %s -> %s", path, brief(from), brief(to)))
  end
end

local function print_results(results)
  common.say("\n%s", #results > 0 and "Results that change:" or "No result changes.")
  for _, change in ipairs(results) do
    local lines = {}
    add_differences(lines, "", change.from, change.to)
    for i = 1, math.min(#lines, MAX_VALUES) do
      common.say("  line %d: %s", change.line, lines[i])
    end
    if #lines > MAX_VALUES then
      common.say("  line %d: and %d more values", change.line, #lines - MAX_VALUES)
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
  print_decisions(without_consequences(report.decisions, report.rules))
end
if report.arena then
  print_arena(report.arena.from, report.arena.to)
elseif report.results then
  print_results(report.results)
end
return 0
