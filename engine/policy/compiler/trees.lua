-- What rules are compiled to: trees of the operations in ../evaluator, which C runs.
local faults = require "faults"
local native = require "native"
local types = require "types"

---The name of an operation, then its children; and under `datum` the one plain value that it may take.
---@alias Tree { [1]: string, [integer]: Tree, datum: any }

local operations -- as native.link wants them; a load alone links nothing

local trees = {
  ---Stands for what could not be compiled. C trusts a tree's types, so this one gives no value at all.
  broken = { "fail", datum = "this has a fault, which `npurules check` describes" },
  ---Outside all loops, the record whose fact is being derived.
  SELF = { "variable", datum = 0 },
  ---The Lua functions that trees call, by number.
  callbacks = {},
}

---@param value boolean|integer|string|any[]|nil
---@return Tree
function trees.literal(value)
  return { "literal", datum = value }
end

---@param fact Fact
---@param part Tree? gives the record, unless the fact is one of the whole
---@return Tree
function trees.read(fact, part)
  if part and part[1] == "variable" and part.datum == 0 then
    return { "own", datum = fact.slot }
  end
  return { part and "field" or "fact", part, datum = fact.slot }
end

---The same tree, with its faults blamed on `place`.
---@param place Place
---@param tree Tree
---@return Tree
function trees.at(place, tree)
  return { "at", tree, datum = faults.where(place) }
end

---A piece of a template. If it is a template too, its own pieces go straight into the text in hand, and so they are
---not copied, and wrap as its lines need.
---@param tree Tree
---@return Tree
function trees.printing(tree)
  if tree[1] == "template" then
    tree[1] = "emit"
  end
  return tree
end

---@param operation "call"|"trace"|"later"
---@param callback fun(record: lightuserdata): any
---@return Tree
function trees.callback(operation, callback)
  table.insert(trees.callbacks, callback)
  return { operation, datum = #trees.callbacks }
end

---C's copy of a tree, which lasts as long as the rules do.
---@param tree Tree
---@return lightuserdata
function trees.link(tree)
  operations = operations or native.operations()
  return native.link(operations, tree)
end

---The same for a tree that is run again and again.
---@param tree Tree
---@return lightuserdata
function trees.link_once(tree)
  tree.linked = tree.linked or trees.link(tree)
  return tree.linked
end

---A tree that is built when it is first reached. That is for shipped text, which is sound and mostly never runs.
---@param build fun(...): Tree
---@param ... any its arguments, of which only the last may be nil
---@return Tree
function trees.later(build, ...)
  local arguments = { ... }
  return trees.callback("later", function()
    return trees.link((build(table.unpack(arguments))))
  end)
end

---Whether a fact is being compiled. Running out of memory can cut that short, so the mark holds only for one run.
---@param fact Fact
---@return boolean
function trees.is_building(fact)
  return fact.build ~= nil and fact.building == native.run_number()
end

local users_reader -- the innermost that a user wrote, on which a circle is blamed
local in_hand -- the fact that is being compiled

local function build(fact, reader)
  local outer_reader, outer_fact = users_reader, in_hand
  if reader and not reader.origin.shipped then
    users_reader = reader
  end
  fact.building, in_hand = native.run_number(), fact
  local tree, t = fact.build(reader)
  users_reader, in_hand = outer_reader, outer_fact
  fact.linked = trees.link(tree)
  if fact.slot then
    native.define(fact.scope.handle, fact.slot, fact.linked)
  end
  fact.type, fact.build = t, nil
end

---Compiles a fact or a template unless that is done, and gives its type.
---@param fact Fact
---@param reader Context? which is at fault if the fact is being compiled already
---@return Type
function trees.type_of(fact, reader)
  if trees.is_building(fact) then
    local blamed = (not reader or reader.origin.shipped) and users_reader or reader
    faults.add(blamed.place, "%s: %s depends on itself", blamed.what, string.match(fact.key, "[%w_]+"))
    reader.broken = true
    return types.invalid
  elseif fact.build then
    build(fact, reader)
  end
  if fact.reads_plan and reader then
    reader.reads_plan = reader.reads_plan or fact.reads_plan
  end
  if fact.reads_plan and in_hand then
    in_hand.reads_plan = in_hand.reads_plan or fact.reads_plan
  end
  return fact.type
end

---@param tree Tree
---@param record lightuserdata
---@return any
function trees.evaluate(tree, record)
  return native.evaluate(trees.link_once(tree), record)
end

---@param record lightuserdata
---@param fact Fact
---@return any
function trees.fact_of(record, fact)
  fact.reading = fact.reading or trees.link(trees.read(fact, trees.SELF))
  return native.evaluate(fact.reading, record)
end

return trees
