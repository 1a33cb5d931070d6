-- What rules are compiled to: trees of the operations in ../evaluator, which C runs.
local faults = require "faults"
local native = require "native"
local types = require "types"

---The name of an operation, then its children; and under `datum` the one plain value that it may take.
---@alias Tree { [1]: string, [integer]: Tree, datum: any }

local OPERATIONS = native.operations()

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
  tree.linked = tree.linked or native.link(OPERATIONS, tree)
  return tree.linked
end

---A tree that is built when it is first reached. That is for shipped text, which is sound and mostly never runs.
---@param build fun(): Tree
---@return Tree
function trees.later(build)
  return trees.callback("later", function()
    return trees.link(build())
  end)
end

---Whether a fact is being compiled. Running out of memory can cut that short, so the mark holds only for one run.
---@param fact Fact
---@return boolean
function trees.is_building(fact)
  return fact.build ~= nil and fact.building == native.run_number()
end

local users_asker -- the innermost that a user wrote, on which a circle is blamed

---Compiles a fact or a template unless that is done, and gives its type.
---@param fact Fact
---@param asker Context? which is at fault if the fact is being compiled already
---@return Type
function trees.type_of(fact, asker)
  local outer, blamed = users_asker, asker and not asker.origin.shipped and asker or users_asker
  if trees.is_building(fact) then
    blamed = blamed or asker
    faults.add(blamed.place, "%s: %s depends on itself", blamed.what, string.match(fact.key, "[%w_]+"))
    asker.broken = true
    return types.invalid
  elseif fact.build then
    fact.building, users_asker = native.run_number(), blamed
    local tree, t = fact.build(asker)
    fact.linked, users_asker = trees.link(tree), outer
    if fact.slot then
      native.define(fact.scope.handle, fact.slot, fact.linked)
    end
    fact.type, fact.build = t, nil
  end
  return fact.type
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
  fact.reader = fact.reader or trees.link(trees.read(fact, trees.SELF))
  return native.evaluate(fact.reader, record)
end

return trees
