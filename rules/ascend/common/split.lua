-- An arena's regions, where it is cut into segments that can be allocated apart, and which pool buffers are shared.
return {
  params = {
    split_size_static = 512,
    split_size_dynamic = 200 * MiB,
    pool_dedup_limit = 1 * MiB,
  },
  decisions = {
    storage_region = {
      rule "atomic" { when = "atomic", region = "atomic" },
      -- A caller may put its own buffer in place of one in the I/O region, which these two could not bear.
      rule "fixed" { when = "fixed_addr", region = "fixed" },
      rule "grouped" { when = "grouped", region = "reuse" },
      -- Nor could a caller's buffer serve other tensors, or an output take the bytes of an input.
      rule "donating" { when = "donated or may_reuse_input", region = "reuse" },
      rule "zero_copy" { when = "graph_io", region = "io" },
      rule "intermediate" { region = "reuse" },
    },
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
