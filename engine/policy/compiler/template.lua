-- Turns a template into a tree that gives its text.
local calls = require "calls"
local expression = require "expression"
local grammar = require "grammar"
local loops = require "loops"
local native = require "native"
local trees = require "trees"
local types = require "types"
require "functions"

local MAX_NESTING = 16

local fault = expression.fault

local template = {}

-- A tree that prints. What it says of a device routine's fields must fit them.
local function printing(context, operation)
  local limited = context.scope.declaration.prints_for_routines
  return { operation, datum = limited and context.scope.target.params.max_printed_constant.value or 0 }
end

-- ---- From a row of pieces to nested blocks ----

-- A `$for` has one branch and an `$if` may have more. Each is a list of pieces, with the directive that starts it.
local function nested(context, parsed)
  local whole = {}
  local open, branch = {}, whole
  local function misplaced(piece, message)
    context.place = context.place_of(piece.position)
    fault(context, message)
  end
  for _, piece in ipairs(parsed) do
    local op, block = type(piece) == "table" and piece.op, open[#open]
    if op == "for" or op == "if" then
      table.insert(branch, piece)
      piece.outer_branch, branch = branch, { start = piece }
      piece.branches = { branch }
      table.insert(open, piece)
    elseif op == "else" or op == "elseif" then
      if block and block.op == "if" and branch.start.op ~= "else" then
        branch = { start = piece }
        table.insert(block.branches, branch)
      else
        misplaced(piece, "$" .. op .. " without $if")
      end
    elseif op ~= "end" then
      branch[#branch + 1] = piece
    elseif block then
      branch = table.remove(open).outer_branch
    else
      misplaced(piece, "$end without $for or $if")
    end
    if #open > MAX_NESTING then
      misplaced(piece, "more than " .. MAX_NESTING .. " blocks are nested")
      return {}
    end
  end
  if #open > 0 then
    misplaced(open[#open], "$" .. open[#open].op .. " without $end")
  end
  return whole
end

-- ---- From pieces to trees ----

-- Each takes the context and the piece, and gives a tree.
local pieces = {}

-- A user's fault then has the field's own line.
local function located(context, tree)
  return context.origin.trusted and tree or trees.at(context.place, tree)
end

-- The pieces after a `$let` become the body of its names. Gives that body.
local function open_let(context, piece, body)
  for _, named in ipairs(loops.has_room(context, #piece) and piece or {}) do
    local tree = loops.let(context, named)
    tree[2], tree[3] = located(context, tree[2]), printing(context, "emit")
    table.insert(body, tree)
    body = tree[3]
  end
  return body
end

local function move_to(context, piece)
  if not context.lazy then -- shipped text that is sound has no faults to place
    context.place = context.place_of(piece.position)
  end
end

local function compile_branch(context, branch, operation)
  local whole, variables, level = printing(context, operation or "emit"), context.variables, context.level
  local body = whole
  for _, piece in ipairs(branch) do
    if type(piece) == "string" then
      body[#body + 1] = trees.literal(piece)
    elseif piece.op == "let" then
      move_to(context, piece)
      body = open_let(context, piece, body)
    else
      move_to(context, piece)
      body[#body + 1] = pieces[piece.op](context, piece)
    end
  end
  context.variables, context.level = variables, level
  return whole
end

function pieces.field(context, piece)
  local tree, t = expression.compile(context, piece[1])
  local printed = t.item or t
  if not types.is_printable(t) then
    local name = piece[1].op == "name" and not t.item and piece[1][1]
    fault(context, "cannot print %s; choose one of its facts%s", types.describe(printed),
      name and ", in brackets: $(" .. name .. ".NAME)" or "")
  elseif printed.from_graph and context.is_code then
    fault(context, "text from a graph could be anything; print it through quoted(...) or identifier(...)")
  end
  context.from_graph = context.from_graph or printed.from_graph
  return located(context, trees.printing(tree))
end

function pieces.include(context, piece)
  local tree = calls.include(context, piece[1], { table.unpack(piece, 2) })
  local is_indented = piece.indentation and piece.indentation ~= ""
  return is_indented and { "emit_lines", tree, datum = piece.indentation } or trees.printing(tree)
end

pieces["for"] = function(context, piece)
  local list, filter, leave, is_empty = loops.open(context, piece)
  local body = is_empty and trees.literal(nil) or expression.when_reached(context, compile_branch, piece.branches[1])
  leave()
  return { "fold", list, filter, body, trees.literal(nil) }
end

pieces["if"] = function(context, piece)
  local conditions = { "first" }
  local choice = { "pick", conditions }
  for _, branch in ipairs(piece.branches) do
    if branch.start.op ~= "else" then
      move_to(context, branch.start)
      table.insert(conditions, (expression.condition(context, branch.start[1])))
    end
    table.insert(choice, expression.when_reached(context, compile_branch, branch))
  end
  table.insert(choice, trees.literal(nil)) -- for when there is no $else
  return choice
end

-- Gives a function from a position in `text` to its place in the file. It goes on from the position before, if it can.
local function locator(place, text)
  local counted, lines = 0, 0
  return function(position)
    if not place.text_line then
      return place
    elseif position <= counted then
      counted, lines = 0, 0
    end
    lines = lines + native.line_at(string.sub(text, counted + 1, position - 1), position) - 1
    counted = position - 1
    return { file = place.file, line = place.text_line + lines }
  end
end

---@param context Context
---@param text string
---@return Tree
function template.compile(context, text)
  context.place_of = locator(context.place, text)
  local parsed, problem, position = grammar.template(text)
  if not parsed then
    context.place = context.place_of(position)
    local at_dollar = string.sub(text, position, position) == "$"
    return (fault(context, "%s%s", problem, at_dollar and "; write $name, $(expression), or $$ for a dollar" or ""))
  end
  return compile_branch(context, nested(context, parsed), "template")
end

return template
