-- Turns a template into a tree that gives its text.
local calls = require "calls"
local expression = require "expression"
local grammar = require "grammar"
local loops = require "loops"
local trees = require "trees"
local types = require "types"
require "functions"

local MAX_NESTING = 16
local JOINED_BYTES = 1024 -- joining copies the text so far, so it has to stop somewhere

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
  local printed = t.item or t
  if not types.is_printable(t) then
    fault(context, "cannot print %s; choose one of its facts", types.describe(printed))
  elseif printed.from_graph and context.is_code then
    fault(context, "text from a graph could be anything; print it through quoted(...) or identifier(...)")
  end
  context.from_graph = context.from_graph or printed.from_graph
  if tree[1] == "template" then -- its pieces go straight to this template, and so wrap as its lines need
    tree[1] = "emit"
  end
  add(open, context.origin.trusted and tree or trees.at(context.place, tree)) -- a fault then has the field's own line
end

function pieces.include(context, open, piece)
  local tree = calls.include(context, piece[1], { table.unpack(piece, 2) })
  local is_indented = piece.indentation and piece.indentation ~= ""
  add(open, is_indented and { "emit_lines", tree, datum = piece.indentation } or tree)
end

-- The rest of the block becomes the body of each name.
function pieces.let(context, open, piece)
  local block = open[#open]
  for _, named in ipairs(loops.has_room(context, #piece) and piece or {}) do
    local tree, leave = loops.let(context, named)
    tree[3] = printing(context, "emit")
    tree[2] = context.origin.trusted and tree[2] or trees.at(context.place, tree[2])
    add(open, tree)
    block.body, block.leave = tree[3], block.leave or leave
  end
end

local function leave_branch(block)
  if block.leave then
    block.leave()
  end
  block.leave = nil
end

pieces["for"] = function(context, open, piece)
  local list, filter, leave = expression.loop(context, piece)
  local block = { name = "$for", body = printing(context, "emit"), leave = leave, place = context.place }
  add(open, { "fold", list, filter, block.body, trees.literal(nil) })
  table.insert(open, block)
end

-- `choice` picks a branch by the first condition that holds. Its last branch is for when none does.
local function add_branch(context, block, condition)
  block.body = printing(context, "emit")
  table.insert(block.choice[2], (expression.condition(context, condition)))
  table.insert(block.choice, #block.choice, block.body)
end

pieces["if"] = function(context, open, piece)
  local block = { name = "$if", place = context.place, choice = { "pick", { "first" }, printing(context, "emit") } }
  add(open, block.choice)
  add_branch(context, block, piece[1])
  table.insert(open, block)
end

pieces["elseif"] = function(context, open, piece)
  local block = open[#open]
  if not block.choice then
    return fault(context, "$elseif without $if")
  end
  leave_branch(block)
  add_branch(context, block, piece[1])
end

pieces["else"] = function(context, open)
  local block = open[#open]
  if not block.choice then
    return fault(context, "$else without $if")
  end
  leave_branch(block)
  block.body, block.choice = block.choice[#block.choice], nil
end

pieces["end"] = function(context, open)
  if #open == 1 then
    return fault(context, "$end without $for or $if")
  end
  leave_branch(table.remove(open))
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
  local whole = printing(context, "template")
  local open = { { body = whole } }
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
  leave_branch(open[1])
  return whole
end

template.find, template.call = calls.find_template, calls.template

return template
