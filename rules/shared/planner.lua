-- How the planner spends its effort. docs/planner.md describes the searches.
local million = 1000 * 1000
local priorities = { "slim", "area", "load", "start", "end", "sections" }

return {
  decisions = {
    plan_budget = {
      rule "timed" { when = "timed", work = math.maxinteger, priorities = priorities },
      -- Rows seldom reach their bound, so a search for a fit that has not come soon is unlikely to.
      rule "rows" {
        when = "striped", work = "(40000000 + 60000 * buffers) * (4 if fitting else 1)", priorities = priorities,
      },
      -- Without a plan that fits the caller has nothing, so this is worth a longer search.
      rule "fitting" { when = "fitting", work = 10000 * million, priorities = priorities },
      rule "compiling" { when = "compiling", work = "20000000 + 4000 * buffers", priorities = priorities },
      rule "minimising" { work = 1000 * million, priorities = priorities },
    },
    plan_search = {
      -- Only first fit and stacking can put one buffer into any gap of another.
      rule "tiny_with_gaps" { when = "gaps and buffers <= 40", pressure = 1, first_fit = 3, valley = 1, stacking = 6 },
      rule "with_gaps" { when = "gaps and buffers <= 2000", pressure = 2, first_fit = 6, valley = 1 },
      rule "large_irregular" {
        when = "gaps or constrained and buffers > 3000", pressure = 1, first_fit = 8,
      },
      -- A step of the valley search costs time in proportion to the number of buffers.
      rule "medium_constrained" { when = "constrained and buffers > 600", pressure = 1, first_fit = 8, fusion = 4 },
      rule "constrained" { when = "constrained", pressure = 1, first_fit = 4, valley = 12, fusion = 4 },
      rule "small" { when = "buffers <= 600", pressure = 1, first_fit = 1, valley = 30, fusion = 2 },
      rule "medium" { when = "buffers <= 3000", pressure = 3, first_fit = 3, valley = 1, fusion = 2 },
      rule "large" { pressure = 4, first_fit = 2, fusion = 1 },
    },
  },
}
