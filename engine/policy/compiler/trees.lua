-- What rules are compiled to: trees of the operations in ../evaluator, which C runs.
local faults = require "faults"
local native = require "native"

---The name of an operation, then its children; and under `datum` the one plain value that it may take.
---@alias Tree { [1]: string, [integer]: Tree, datum: any }

local OPERATIONS = native.operations()

local trees = {
  ---Stands for what could not be compiled. C trusts a tree's types, so this one gives no value at all.
  broken = { "fail", datum = "this has a fault, which `npurules check` describes" },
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
  return { part and "field" or "fact", part, datum = fact.slot }
end

---The same tree, with its faults blamed on `place`.
---@param place Place
---@param tree Tree
---@return Tree
function trees.at(place, tree)
  return { "at", tree, datum = faults.where(place) }
end

---@param operation "call"|"trace"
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
  tree.linked = tree.linked or native.link(OPERATIONS, tree)
  return tree.linked
end

---@param tree Tree
---@param record lightuserdata
---@return any
function trees.evaluate(tree, record)
  return native.evaluate(trees.link(tree), record)
end

---@param record lightuserdata
---@param fact Fact
---@return any
function trees.fact_of(record, fact)
  fact.reader = fact.reader or trees.link(trees.read(fact))
  return native.evaluate(fact.reader, record)
end

return trees
