-- Which rules have fired. It learns of rules from the engines that are opened, and of firings from their traces.
local common = require "cli.common"

local coverage = {}
local rules, fired = {}, {}

local function key_of(file, line, decision, name)
  return table.concat({ cli.real_path(file) or file, line, decision, name }, "\0")
end

---@param description table
function coverage.add_rules(description)
  local folders = description.search_path
  local installed = folders[#folders - 1] or folders[#folders]
  for _, decision in ipairs(description.decisions) do
    for _, rule in ipairs(decision.rules) do
      local shipped = string.find(rule.file, installed .. "/", 1, true) == 1 or string.find(rule.file, "^<built%-in>/")
      if shipped or cli.real_path(rule.file) then -- Rules given as text are a spec's own fixtures.
        rules[key_of(rule.file, rule.line, decision.name, rule.name)] = {
          file = rule.file, line = rule.line, decision = decision.name, rule = rule.name, shipped = shipped,
        }
      end
    end
  end
end

---@param trace table[]
function coverage.add_trace(trace)
  for _, event in ipairs(trace) do
    fired[key_of(event.file, event.line, event.decision, event.rule)] = true
  end
end

---The coverage of the user's own rules or, if the specs opened none, of the shipped ones.
---@return { percent: number, rules: integer, fired: integer, files: table[] }
function coverage.report()
  local has_own = false
  for _, rule in pairs(rules) do
    has_own = has_own or not rule.shipped
  end
  local report, by_file = { rules = 0, fired = 0, files = {} }, {}
  for _, key in ipairs(common.keys(rules)) do
    local rule = rules[key]
    if not (has_own and rule.shipped) then
      if not by_file[rule.file] then
        by_file[rule.file] = { file = rule.file, rules = 0, fired = 0, unfired = {} }
        table.insert(report.files, by_file[rule.file])
      end
      for _, tally in ipairs { report, by_file[rule.file] } do
        tally.rules, tally.fired = tally.rules + 1, tally.fired + (fired[key] and 1 or 0)
      end
      if not fired[key] then
        table.insert(by_file[rule.file].unfired, { line = rule.line, decision = rule.decision, rule = rule.rule })
      end
    end
  end
  for _, file in ipairs(report.files) do
    table.sort(file.unfired, function(a, b)
      return a.line < b.line or a.line == b.line and a.rule < b.rule
    end)
  end
  report.percent = report.rules > 0 and 1000 * report.fired // report.rules / 10 or 0
  return report
end

return coverage
