-- How the planner spends its effort. docs/planner.md describes the searches.
local million = 1000 * 1000
local priorities = { "slim", "area", "load", "start", "end", "sections" }

return {
  decisions = {
    plan_budget = {
      rule "timed" { when = "timed", work = math.maxinteger, priorities = priorities },
      -- Without a plan that fits the caller has nothing, so this is worth a longer search.
      rule "fitting" { when = "fitting", work = 10000 * million, priorities = priorities },
      rule "compiling" { when = "compiling", work = "20000000 + 4000 * buffers", priorities = priorities },
      rule "minimising" { work = 1000 * million, priorities = priorities },
    },
    plan_search = {
      -- Only first fit and stacking can put one buffer into another's gap.
      rule "tiny_with_gaps" { when = "gaps and buffers <= 40", first_fit = 1, valley = 1, stacking = 6 },
      rule "with_gaps" { when = "gaps and buffers <= 2000", first_fit = 2, valley = 1 },
      rule "large_irregular" {
        when = "gaps or constrained and buffers > 2000", pressure = 2, repair = 1, first_fit = 1,
      },
      rule "constrained" { when = "constrained", repair = 1, first_fit = 1, valley = 6 },
      -- A step of the valley search costs time in proportion to the number of buffers.
      rule "small" { when = "buffers <= 600", repair = 1, valley = 30 },
      rule "medium" { when = "buffers <= 3000", pressure = 3, repair = 1, valley = 2 },
      rule "large" { pressure = 4, repair = 1 },
    },
  },
}
