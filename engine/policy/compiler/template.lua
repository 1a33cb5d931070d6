-- Turns a template into a tree that gives its text.
local expression = require "expression"
local faults = require "faults"
local grammar = require "grammar"
local trees = require "trees"
local types = require "types"

local MAX_NESTING = 16
local JOINED_BYTES = 1024 -- joining copies the text so far, so it has to stop somewhere
local PRINTABLE = { integer = true, size = true, word = true, boolean = true, invalid = true }

local fault = expression.fault

-- Each takes the context, the blocks that are open, and the piece. A block's `body` is the tree that is being filled.
local pieces = {}

local function add(open, tree)
  table.insert(open[#open].body, tree)
end

-- Neighbouring texts become one.
function pieces.text(_, open, piece)
  local body = open[#open].body
  local last = #body > 1 and body[#body]
  if last and last.is_text and #last.datum < JOINED_BYTES then
    last.datum = last.datum .. piece[1]
  else
    add(open, { "literal", datum = piece[1], is_text = true })
  end
end

function pieces.field(context, open, piece)
  local tree, t = expression.compile(context, piece[1])
  if not PRINTABLE[(t.item or t).name] then
    fault(context, "cannot print %s; choose one of its facts", types.describe(t.item or t))
  end
  add(open, tree)
end

function pieces.include(context, open, piece)
  local scope, key = context.scope, "$" .. piece[1]
  if not next(scope.templates) then
    return fault(context, "only text about a concat can include a template")
  elseif not scope.facts[key] then
    return fault(context, "unknown template %s%s", faults.show(piece[1]), faults.suggest(piece[1], scope.templates))
  elseif scope.type_of(key, context) == types.invalid then
    context.broken = true
  end
  add(open, trees.read(scope.facts[key]))
end

pieces["for"] = function(context, open, piece)
  local list, filter, leave = expression.loop(context, piece)
  local block = { name = "$for", body = { "emit" }, leave = leave, place = context.place }
  add(open, { "fold", list, filter, block.body, trees.literal(nil) })
  table.insert(open, block)
end

pieces["if"] = function(context, open, piece)
  local block = { name = "$if", body = { "emit" }, otherwise = { "emit" }, place = context.place }
  add(open, { "pick", expression.condition(context, piece[1]), block.otherwise, block.body })
  table.insert(open, block)
end

pieces["else"] = function(context, open)
  local block = open[#open]
  if not block.otherwise then
    return fault(context, "$else without $if")
  end
  block.body, block.otherwise = block.otherwise, nil
end

pieces["end"] = function(context, open)
  if #open == 1 then
    return fault(context, "$end without $for or $if")
  end
  local block = table.remove(open)
  if block.leave then
    block.leave()
  end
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
---@return Tree
function template.compile(context, text)
  local place_of = locator(context.place, text)
  local parsed, problem, position = grammar.template(text)
  if not parsed then
    context.place = place_of(position)
    return (fault(context, "%s (write $$ for a dollar sign)", problem))
  end
  local open = { { body = { "template" } } }
  for i = 1, #parsed, 2 do
    local piece = parsed[i + 1]
    if piece.op ~= "text" then
      context.place = place_of(parsed[i] - 1)
    end
    pieces[piece.op](context, open, piece)
    if #open > 1 + MAX_NESTING then
      return (fault(context, "more than %d blocks are nested", MAX_NESTING))
    end
  end
  if #open > 1 then
    context.place = open[#open].place
    fault(context, "%s without $end", open[#open].name)
  end
  return open[1].body
end

return template
