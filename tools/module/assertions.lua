-- Assertions for busted. Each can be negated, as in `assert.is_not.fired(...)`.
local assert, encode = ...

local function register(name, test)
  assert:register("assertion", name, function(state, arguments)
    local result = arguments[1]
    if type(result) ~= "table" then
      error("assert." .. name .. " takes the result of a request first", 3)
    end
    local holds, expectation, found = test(result, arguments[2], arguments[3])
    state.failure_message =
      string.format("Expected %s%s\n%s", state.mod and "" or "the opposite of this: ", expectation, found)
    return holds
  end)
end

local function outcome(result)
  return result.error and "The request was refused: " .. result.error.message or "The result is " .. encode(result)
end

-- So that a misspelt name cannot make a negated assertion hold.
local function require_rule(result, decision_name, rule_name)
  for _, decision in ipairs(getmetatable(result).engine:describe().decisions) do
    for _, rule in ipairs(decision.name == decision_name and decision.rules or {}) do
      if rule.name == rule_name then
        return
      end
    end
  end
  error(string.format('the target has no rule "%s" in a decision %s', rule_name, decision_name), 0)
end

-- assert.fired(result, decision, rule)
register("fired", function(result, decision, rule)
  local lines, told, holds = {}, {}, false
  local function tell(line)
    if not told[line] then
      told[line] = true
      table.insert(lines, line)
    end
  end
  for _, event in ipairs(result.trace) do
    if event.decision == decision then
      holds = holds or event.rule == rule
      tell(string.format('The rule "%s" at %s:%d won.', event.rule, event.file, event.line))
      for _, skipped in ipairs(event.skipped) do
        if skipped.rule == rule then
          tell(
            string.format(
              '"%s" did not, because `%s` does not hold with %s.',
              rule,
              skipped.failed,
              next(skipped.facts) and encode(skipped.facts) or "no facts"
            )
          )
        end
      end
    end
  end
  if not holds then
    require_rule(result, decision, rule)
  end
  return holds,
    string.format('the rule "%s" of %s to fire.', rule, decision),
    #lines > 0 and table.concat(lines, "\n") or "That decision was never taken. " .. outcome(result)
end)

-- assert.refused(result, [error code, or part of the message])
register("refused", function(result, part)
  local failure = result.error
  local holds = failure and (not part or failure.code == part or string.find(failure.message, part, 1, true))
  return holds and true or false, part and string.format('a refusal with "%s".', part) or "a refusal.", outcome(result)
end)

-- The path of the first difference. Objects may have further keys; lists must have the same length.
local function difference(actual, expected, path)
  if type(actual) ~= "table" or type(expected) ~= "table" then
    return actual ~= expected and path or nil
  elseif #actual ~= #expected then
    return path
  end
  for key, value in pairs(expected) do
    local found =
      difference(actual[key], value, type(key) == "number" and path .. "[" .. key .. "]" or path .. "." .. key)
    if found then
      return found
    end
  end
end

-- assert.gives(result, { key = value, ... })
register("gives", function(result, expected)
  local path = result.error and not expected.error and "result" or difference(result, expected, "result")
  return not path, encode(expected) .. ".", (path and "It differs at " .. path .. ". " or "") .. outcome(result)
end)

local function bytes_of(hexadecimal)
  return (string.gsub(hexadecimal, "..", function(digits) return string.char(tonumber(digits, 16)) end))
end

local function hexadecimal_of(bytes)
  return (string.gsub(bytes, ".", function(byte) return string.format("%02x", string.byte(byte)) end))
end

-- The generated texts by name: those of a compiled graph's files, or the code of one kernel; and whether it is a
-- binary file's, in hexadecimal.
local function generated(result, only)
  local texts = result.files or { ["The code"] = result.code }
  local hexadecimal = (result.binary_files or {})[only]
  if hexadecimal then
    return { [only] = hexadecimal }, true
  elseif next(texts) == nil then
    error("Expected generated code. " .. outcome(result), 0)
  elseif only and not texts[only] then
    error(string.format('Expected a file "%s", but the rules write none of that name.', only), 0)
  end
  return only and { [only] = texts[only] } or texts
end

-- assert.emits(result, text, [file])
register("emits", function(result, text, file)
  local holds, shown = false, {}
  local texts, is_binary = generated(result, file)
  for name, content in pairs(texts) do
    holds = holds or string.find(is_binary and bytes_of(content) or content, text, 1, true) ~= nil
    shown[#shown + 1] = name .. " is:\n" .. content
  end
  table.sort(shown)
  return holds, (file or "the code") .. " to contain: " .. (is_binary and hexadecimal_of(text) or text),
    table.concat(shown, "\n")
end)
