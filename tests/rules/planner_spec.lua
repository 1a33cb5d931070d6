local npurules = require "npurules"

-- The shipped strategies, with little work to spend on them.
local brief = npurules.open("brief", {
  text = [[return { extends = "base", decisions = { plan_budget = {
    rule "minimising" { work = 5000000, priorities = { "size" } } } } }]],
})

-- Buffers whose first plan is above the lower bound.
local function buffers(count, decorate)
  local list, state = {}, 1
  local function random(limit)
    state = state * 48271 % 2147483647
    return state % limit
  end
  for i = 1, count do
    list[i] = { id = tostring(i), lower = i // 4, upper = i // 4 + 3 + random(9), size = 8 + random(1000) }
    if decorate then
      decorate(list[i])
    end
  end
  return list
end

local function with_gap(buffer)
  buffer.gaps = { { lower = buffer.lower + 1, upper = buffer.lower + 2 } }
end

local function aligned(buffer)
  buffer.alignment = 64
end

describe("the planner", function()
  local engine = npurules.open "base"
  local two = { { id = "a", lower = 0, upper = 3, size = 4 }, { id = "b", lower = 2, upper = 5, size = 4 } }

  it("has a budget for each kind of request", function()
    assert.fired(engine:plan { buffers = two }, "plan_budget", "minimising")
    assert.fired(engine:plan { buffers = two, capacity = 8 }, "plan_budget", "fitting")
    assert.fired(engine:plan { buffers = two, time_limit = 0.5 }, "plan_budget", "timed")
  end)

  it("proves a capacity impossible", function()
    assert.refused(engine:plan { buffers = two, capacity = 7 }, "impossible")
  end)

  for _, case in ipairs {
    { "tiny_with_gaps", 30, with_gap }, { "with_gaps", 200, with_gap }, { "large_irregular", 3100, aligned },
    { "medium_constrained", 700, aligned }, { "constrained", 100, aligned },
    { "small", 100 }, { "medium", 1000 }, { "large", 3100 },
  } do
    it("searches " .. case[2] .. " buffers by the rule " .. case[1], function()
      assert.fired(brief:plan { buffers = buffers(case[2], case[3]) }, "plan_search", case[1])
    end)
  end
end)
