-- Turns a template into a tree that gives its text.
local contexts = require "contexts"
local expression = require "expression"
local faults = require "faults"
local grammar = require "grammar"
local names = require "names"
local trees = require "trees"
local types = require "types"
require "functions"

local MAX_NESTING = 16
local JOINED_BYTES = 1024 -- joining copies the text so far, so it has to stop somewhere
local PRINTABLE = { integer = true, size = true, real = true, word = true, boolean = true, invalid = true }

local fault = expression.fault

local template = {}

-- A tree that prints. What it says of a device routine's fields must fit them.
local function printing(context, operation)
  local limited = context.scope.declaration.prints_for_routines
  return { operation, datum = limited and context.scope.target.params.max_printed_constant.value or 0 }
end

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
  elseif (t.item or t).from_graph and context.is_code then
    fault(context, "text from a graph could be anything; print it through quoted(...) or identifier(...)")
  end
  context.from_graph = context.from_graph or (t.item or t).from_graph
  add(open, context.origin.trusted and tree or trees.at(context.place, tree)) -- a fault then has the field's own line
end

function pieces.include(context, open, piece)
  local record = context.own == context.scope and { "whole" } or { "variable", datum = context.level }
  local t = context.own.record
  if piece[2] then
    record, t = expression.record(context, piece[2])
  end
  local entry = template.find(context, piece[1])
  local tree, text = template.call(entry, t.scope, record, context)
  context.broken = context.broken or text == types.invalid
  add(open, tree)
end

pieces["for"] = function(context, open, piece)
  local list, filter, leave = expression.loop(context, piece)
  local block = { name = "$for", body = printing(context, "emit"), leave = leave, place = context.place }
  add(open, { "fold", list, filter, block.body, trees.literal(nil) })
  table.insert(open, block)
end

pieces["if"] = function(context, open, piece)
  local block = { name = "$if", place = context.place }
  block.body, block.otherwise = printing(context, "emit"), printing(context, "emit")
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
  local open = { { body = printing(context, "template") } }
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

---The entry of the template that a name means, or nil after a fault.
---@param context Context
---@param name string
---@return table?
function template.find(context, name)
  local all = context.scope.target.templates
  local entry, _, key = names.find(name, context.origin, { all })
  if not entry then
    fault(context, "unknown template %s%s", faults.show(name), faults.suggest(name, all))
    return nil
  end
  entry.key, entry.used = key, true
  return entry
end

---A tree that gives a template's text about a record. A template is compiled once for each scope that it is used in.
---@param entry table?
---@param scope table?
---@param record Tree
---@param asker Context?
---@return Tree, Type
function template.call(entry, scope, record, asker)
  if not entry or not scope then
    return trees.broken, types.invalid
  end
  scope.templates[entry] = scope.templates[entry] or { key = entry.key, build = function()
    local context = contexts.new(scope, entry, "template " .. names.plain(entry.key))
    context.is_code = true
    local tree = template.compile(context, entry.value)
    if context.broken then
      return trees.at(entry.place, trees.broken), types.invalid
    end
    return trees.at(entry.place, tree), types.word
  end }
  local function call()
    local t = trees.type_of(scope.templates[entry], asker)
    return t == types.invalid and trees.broken or { "about", record, datum = scope.templates[entry].linked }, t
  end
  if scope.target.loaded and scope.templates[entry].build then
    return trees.later(call), types.word
  end
  return call()
end

return template
