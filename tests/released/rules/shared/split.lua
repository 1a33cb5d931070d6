-- Where an arena is cut into segments that a runtime can allocate apart, and which pool buffers are shared.
return {
  params = {
    split_size_static = 512,
    split_size_dynamic = 200 * MiB,
    pool_dedup_limit = 1 * MiB,
  },
  decisions = {
    split_size = {
      -- Under a dynamic parent the segments are allocated on every run, so they should be few.
      rule "dynamic" { when = "dynamic_parent", size = "split_size_dynamic" },
      rule "static" { size = "split_size_static" },
    },
    split_counts = {
      rule "other_memory" { when = "memory != 'hbm'", counts = false },
      rule "inside_another" { when = "child", counts = false },
      rule "io_region" { when = "zero_copy", counts = false },
      rule "counts" { counts = true },
    },
    split_cut = {
      -- A kernel addresses a continuous group from one base, so the group must stay in one piece.
      rule "inside_group" { when = "group_open", cut = false },
      rule "group_start" { when = "first_continuous", cut = true },
      rule "threshold" { when = "run_full", cut = true },
      rule "join" { cut = false },
    },
    split_group = {
      rule "last" { when = "last_continuous", group = "close" },
      rule "first" { when = "first_continuous", group = "open" },
      rule "member" { group = "keep" },
    },
    split_merge = {
      rule "small_arena" { when = "io_end <= split_size", merge = true },
      rule "large_arena" { merge = false },
    },
    arena_parts = {
      -- Tight packing leaves no address that nothing crosses, and so nowhere to cut.
      rule "dynamic" { when = "dynamic_parent", part_size = "split_size" },
      rule "static" { part_size = 0 },
    },
    pool_share = {
      -- Large buffers seldom repeat, and cost the most to hash.
      rule "large" { when = "large", share = false },
      rule "small" { share = true },
    },
  },
}
