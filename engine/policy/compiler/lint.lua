-- Faults that do not stop rules from loading, such as a rule that can never fire or a template that nothing uses.
local demands = require "demands"
local faults = require "faults"
local key_scanner = require "key_scanner"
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
    local word_number, _, _, index, _, is_wildcard = table.unpack(item) -- see format.lua
    local word = target.words[word_number + 1]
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

local function report_impossible(rule, conjunct)
  if conjunct.reads_facts then
    dead(rule, "`%s` contradicts the rest of its condition", conjunct.text)
  else
    dead(rule, "`%s` is always false", conjunct.text)
  end
end

local function report_if_shadowed(rule, its_demands, earlier)
  for _, other in ipairs(earlier) do
    if demands.hide(other.demands, its_demands) then
      local removal = string.format('if that is meant, add rule "%s" { remove = true }', rule.name)
      return dead(rule, "%s holds whenever it does; %s", name_of(other.rule),
        rule.origin.shipped and removal or "put this one before it")
    end
  end
end

local function has_switch(rule)
  for _, conjunct in ipairs(rule.conjuncts or {}) do
    if not conjunct.reads_facts and is_switched_off(rule, conjunct) then
      return true
    end
  end
  return false
end

-- Whether some rule demands nothing, or two demand only that one thing be true and that it be false.
local function is_complete(all_demands)
  local truths = {}
  for _, demanded in ipairs(all_demands) do
    local subject, demand = next(demanded)
    if not subject then
      return true
    end
    local truth = next(demand.only or {})
    if type(truth) == "boolean" and not next(demanded, subject) then
      if truths[subject] == not truth then
        return true
      end
      truths[subject] = truth
    end
  end
  return false
end

-- Facts with endless values allow no proof, so this goes by what the conditions demand.
local function inspect(decision, target)
  local earlier, all_demands = {}, {}
  for _, rule in ipairs(decision.rules) do
    native.blame(rule.place)
    check_words(decision, rule)
    local own, impossible = demands.of(decision, rule)
    if impossible and not is_switched_off(rule, impossible) then
      report_impossible(rule, impossible)
    elseif own then
      report_if_shadowed(rule, own, earlier)
      table.insert(all_demands, own)
      if not has_switch(rule) then
        table.insert(earlier, { rule = rule, demands = own })
      end
      if decision.key == "op_arguments" then
        check_format(target, rule, own)
      end
    end
  end
  if not is_complete(all_demands) and not decision.broken then
    faults.add(decision.place, "%s may have a gap: end it with a rule that has no `when`", decision.name)
  end
end

-- The decision and the result that give a word. A raw fact, such as `layout`, has the name of a built-in result.
local function source_of(target, fact)
  if fact.decision then
    return fact.decision, fact.declared
  end
  for _, decision in ipairs(target.decisions) do
    local result = decision.origin == names.BUILT_IN and tables.by_name(decision.results)[fact.key]
    if result and not result.as then
      return decision, result
    end
  end
end

-- All the words that the rules give for a result; nil if that cannot be told.
local function words_given(decision, result)
  local words = {}
  for _, rule in ipairs(decision.rules) do
    local word = rule.body[result.name] or result.default or ""
    if type(word) ~= "string" then
      return nil
    end
    words[word] = true
  end
  if result.default then
    words[result.default] = true
  end
  return words
end

local function check_comparisons(target)
  local reported = {}
  for _, comparison in ipairs(target.comparisons) do
    local decision, result = source_of(target, comparison.fact)
    local is_listed = decision and not decision.broken and result.type == "word" and result.name
    local words, word = is_listed and words_given(decision, result), comparison.word
    local key = faults.where(comparison.place) .. word
    if words and not words[word] and word ~= "" and comparison.origin.generation == 0 and not reported[key] then
      reported[key] = true
      faults.add(comparison.place, "no rule of %s gives the %s %s%s", decision.name, result.name, faults.show(word),
        faults.suggest(word, words))
    end
  end
end

local function find_repeated_keys(layer)
  for key, settings in tables.sorted(key_scanner.keys(layer.text)) do
    for _, setting in ipairs(settings) do
      if setting.earlier then
        faults.add({ file = layer.path, line = native.line_at(layer.text, setting.position) },
          "%s is given twice in one table, so what line %d gives is lost; merge the two", faults.show(key),
          native.line_at(layer.text, setting.earlier))
      end
    end
  end
end

local function check_invariants(target)
  for name, entry in tables.sorted(target.invariants) do
    local holds, complaint = outputs.invariant(target.scopes.graph, name, entry)
    if holds and not trees.evaluate(holds, native.record(target.scopes.graph.handle, {})) then
      faults.add(entry.place, "%s", complaint)
    end
  end
end

local function report_unused_template(target, entry)
  local name, others = names.plain(entry.key), {}
  for key, other in pairs(target.templates) do
    others[key] = other ~= entry or nil
  end
  local hint = faults.suggest(name, others)
  faults.add(entry.place, "nothing uses the template %s%s", name,
    hint ~= "" and hint or "; name it in a rule's `use`, in `files` or in an $include")
end

---@param target table
return function(target)
  for _, decision in ipairs(target.decisions) do
    if #decision.rules > 0 or decision.declaration.required or not decision.origin.shipped then
      local examine = decision.tabulated and prove or inspect
      examine(decision, target)
    end
  end
  check_invariants(target)
  if not target.abstract then
    check_comparisons(target)
  end
  for _, entry in ipairs(target.unused_templates) do
    report_unused_template(target, entry)
  end
  for _, layer in ipairs(target.layers) do
    find_repeated_keys(layer)
  end
end
