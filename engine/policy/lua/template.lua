-- Turns a template into Lua statements that set `value` to its text.
local expression = require "expression"
local faults = require "faults"
local grammar = require "grammar"
local runtime = require "runtime"
local types = require "types"

local MAX_ARGUMENTS, MAX_NESTING = 32, 16
local PRINTABLE = { integer = true, size = true, word = true, boolean = true, invalid = true }

local fault = expression.fault

-- Gathers statements. Neighbouring text and fields become the arguments of one call of `emit`.
local function new_writer()
  local writer, statements, arguments, text = {}, {}, {}, {}
  local function end_text()
    if #text > 0 then
      arguments[#arguments + 1], text = runtime.literal(table.concat(text)), {}
    end
  end
  function writer.statement(code)
    end_text()
    if #arguments > 0 then
      statements[#statements + 1], arguments = "emit(" .. table.concat(arguments, ", ") .. ")", {}
    end
    statements[#statements + 1] = code
  end
  function writer.text(more)
    text[#text + 1] = more
  end
  function writer.field(code)
    end_text()
    arguments[#arguments + 1] = code
    if #arguments >= MAX_ARGUMENTS then
      writer.statement ""
    end
  end
  function writer.finish()
    writer.statement "value = take(start)"
    return "local start = mark() " .. table.concat(statements, " ")
  end
  return writer
end

-- Each takes the context, the writer, the blocks that are open, and the piece.
local pieces = {}

function pieces.text(_, writer, _, piece)
  writer.text(piece[1])
end

function pieces.field(context, writer, _, piece)
  local code, t = expression.compile(context, piece[1])
  if not PRINTABLE[(t.item or t).name] then
    fault(context, "cannot print %s; choose one of its facts", types.describe(t.item or t))
  end
  writer.field(code)
end

function pieces.include(context, writer, _, piece)
  local scope, key = context.scope, "$" .. piece[1]
  if not next(scope.templates) then
    return fault(context, "only text about a concat can include a template")
  elseif not scope.facts[key] then
    return fault(context, "unknown template %s%s", faults.show(piece[1]), faults.suggest(piece[1], scope.templates))
  elseif scope.type_of(key, context) == types.invalid then
    context.broken = true
  end
  writer.field(runtime.read("f", scope.facts[key]))
end

pieces["for"] = function(context, writer, open, piece)
  local head, leave = expression.loop(context, piece)
  writer.statement("do " .. head)
  open[#open + 1] = { name = "$for", closer = "end end end", leave = leave, place = context.place }
end

pieces["if"] = function(context, writer, open, piece)
  writer.statement("if " .. expression.condition(context, piece[1]) .. " then")
  open[#open + 1] = { name = "$if", closer = "end", may_else = true, place = context.place }
end

pieces["else"] = function(context, writer, open)
  if #open == 0 or not open[#open].may_else then
    return fault(context, "$else without $if")
  end
  open[#open].may_else = false
  writer.statement "else"
end

pieces["end"] = function(context, writer, open)
  local block = table.remove(open)
  if not block then
    return fault(context, "$end without $for or $if")
  elseif block.leave then
    block.leave()
  end
  writer.statement(block.closer)
end

-- Gives a function from a position in `text`, never before the one asked last, to its place in the file.
local function locator(place, text)
  local line, next_break = place.text_line, string.find(text, "\n", 1, true)
  return function(position)
    while line and next_break and next_break < position do
      line, next_break = line + 1, string.find(text, "\n", next_break + 1, true)
      place = { file = place.file, line = line }
    end
    return line and place.line ~= line and { file = place.file, line = line } or place
  end
end

local template = {}

---@param context Context
---@param text string
---@return string statements
function template.compile(context, text)
  local place_of = locator(context.place, text)
  local parsed, problem, position = grammar.template(text)
  if not parsed then
    context.place = place_of(position)
    return (fault(context, "%s (write $$ for a dollar sign)", problem))
  end
  local writer, open = new_writer(), {}
  for i = 1, #parsed, 2 do
    local piece = parsed[i + 1]
    if piece.op ~= "text" then
      context.place = place_of(parsed[i] - 1)
    end
    pieces[piece.op](context, writer, open, piece)
    if #open > MAX_NESTING then
      return (fault(context, "more than %d blocks are nested", MAX_NESTING))
    end
  end
  if #open > 0 then
    context.place = open[#open].place
    fault(context, "%s without $end", open[#open].name)
  end
  return writer.finish()
end

return template
