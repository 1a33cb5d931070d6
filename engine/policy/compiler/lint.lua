-- Faults that do not stop rules from loading, such as a rule that can never fire or a template that nothing uses.
local demands = require "demands"
local faults = require "faults"
local lint_text = require "lint_text"
local names = require "names"
local native = require "native"
local outputs = require "outputs"
local parse_format = require "format"
local tables = require "tables"
local tabulate = require "tabulate"
local trees = require "trees"

local function dead(rule, reason, ...)
  faults.add(rule.place, 'rule "%s" can never fire: %s', rule.name, string.format(reason, ...))
end

local function name_of(rule)
  return string.format('rule "%s" at %s', rule.name, faults.where(rule.place))
end

-- Tries every combination of facts, so the finding is a proof.
local function prove(decision, target)
  local fires, losses = {}, {}
  tabulate.each(decision.scope, target, function(facts)
    local record = native.record(decision.scope.handle, facts)
    local winner = tabulate.winner(decision, record)
    fires[winner or false] = true
    for _, rule in ipairs(decision.rules) do
      if not fires[rule] and not losses[rule] and (not rule.condition or trees.evaluate(rule.condition, record)) then
        losses[rule] = { winner = winner, example = tabulate.show(decision.scope, facts) }
      end
    end
  end)
  for _, rule in ipairs(decision.rules) do
    local loss = losses[rule]
    if not fires[rule] and loss then
      dead(rule, "an earlier rule always wins, such as %s when %s", name_of(loss.winner), loss.example)
    elseif not fires[rule] then
      dead(rule, "its condition holds for no combination of facts")
    end
  end
end

-- A switch among modes is there to be set otherwise, and so are the parameters of shipped rules.
local function is_switched_off(rule, conjunct)
  for _, value in pairs(conjunct.params or {}) do
    if rule.origin.shipped or not conjunct.reads_facts and not math.type(value) then
      return true
    end
  end
end

local function check_format(target, rule, its_demands)
  local format = rule.body.format
  if type(format) ~= "string" or string.find(format, "$", 1, true) then
    return
  end
  local items, problem = parse_format(target, format)
  if problem then
    faults.add(rule.place, 'rule "%s": the format %s cannot be read: %s', rule.name, faults.show(format), problem)
  end
  local added = 0 -- by op_workspace
  for _, other in ipairs(target.decisions.op_workspace.rules) do
    added = other.body.bytes ~= 0 and 1 or added
  end
  for _, item in ipairs(items) do
    local word, index, is_wildcard = target.words[item[1] + 1], item[4], item[6]
    if target.arguments[word].value.workspace and not is_wildcard
      and not demands.allow_above(its_demands, "workspaces", index - added) then
      faults.add(rule.place,
        'rule "%s": its ops have no workspace {%s%d}; the first is {%s0}, and {%s*} is all of them',
        rule.name, word, index, word, word)
    end
  end
end

local function check_words(decision, rule)
  for _, result in ipairs(decision.results) do
    local word = result.type == "word" and rule.body[result.name]
    if type(word) == "string" and (string.find(word, "['\"]") or string.find(word, " if .* else ")) then
      faults.add(rule.place, 'rule "%s": %s is a word, and %s is taken as it stands; give each word a rule of its own',
        rule.name, result.name, faults.show(word))
    end
  end
end

-- Facts with endless values allow no proof, so this goes by what the conditions demand.
local function inspect(decision, target)
  local earlier, lone_truths, complete = {}, {}, false
  for _, rule in ipairs(decision.rules) do
    native.blame(rule.place)
    check_words(decision, rule)
    local own, impossible = demands.of(decision, rule)
    if impossible and not is_switched_off(rule, impossible) then
      dead(rule, impossible.reads_facts and "`%s` contradicts the rest of its condition" or "`%s` is always false",
        impossible.text)
    elseif own then
      for _, other in ipairs(earlier) do
        if demands.hide(other.demands, own) and not other.switched then
          local removal = string.format('if that is meant, add rule "%s" { remove = true }', rule.name)
          dead(rule, "%s holds whenever it does; %s", name_of(other.rule),
            rule.origin.shipped and removal or "put this one before it")
          break
        end
      end
      local switched = false
      for _, conjunct in ipairs(rule.conjuncts or {}) do
        switched = switched or not conjunct.reads_facts and is_switched_off(rule, conjunct)
      end
      earlier[#earlier + 1] = { rule = rule, demands = own, switched = switched }
      local subject, demand = next(own)
      local truth = next(subject and not next(own, subject) and demand.only or {})
      if type(truth) == "boolean" then
        complete, lone_truths[subject] = complete or lone_truths[subject] == not truth, truth
      end
      complete = complete or not subject
      if decision.key == "op_arguments" then
        check_format(target, rule, own)
      end
    end
  end
  if not complete and not decision.broken then
    faults.add(decision.place, "%s may have a gap: end it with a rule that has no `when`", decision.name)
  end
end

---@param target table
return function(target)
  for _, decision in ipairs(target.decisions) do
    if #decision.rules > 0 or decision.declaration.required or not decision.origin.shipped then
      (decision.tabulated and prove or inspect)(decision, target)
    end
  end
  for name, entry in tables.sorted(target.invariants) do
    local holds, complaint = outputs.invariant(target.scopes.graph, name, entry)
    if holds and not trees.evaluate(holds, native.record(target.scopes.graph.handle, {})) then
      faults.add(entry.place, "%s", complaint)
    end
  end
  for _, entry in ipairs(target.unused_templates) do
    local name, others = names.plain(entry.key), {}
    for key, other in pairs(target.templates) do
      others[key] = other ~= entry or nil
    end
    local hint = others[name] and "; to replace the shipped one, write { replace = ... }"
      or faults.suggest(name, others)
    faults.add(entry.place, "nothing uses the template %s%s", name,
      hint ~= "" and hint or "; name it in a rule's `use`, in `files` or in an $include")
  end
  for _, layer in ipairs(target.layers) do
    lint_text(layer)
  end
end
