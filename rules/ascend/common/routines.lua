-- Ops that an on-chip routine carries out. All operands have the same number of rows, and a tile is some of them.
-- Each such op is cut once. Its whole kernel, its functions in kernels.h and its tiles in plan.json all follow that.
return {
  include = { "concat/bounds" },
  declare = {
    decisions = {
      op_routine = {
        scope = "op",
        about = "Whether an op is carried out by an on-chip routine, and how that sees its operands.",
        results = {
          routine_rows = { about = "The rows of each operand; 0 for no routine." },
          padded_rows = { type = "boolean", default = false, about = "In `ub` each row starts on a block." },
          spaced_inputs = { type = "boolean", default = false, about = "The inputs lie a constant distance apart." },
        },
      },
      tile_routine = {
        scope = "tile",
        about = "The routine for one shape of tile. The tile shrinks until its limits hold.",
        results = {
          use = { type = "template", text = "routine_code", default = "", about = "The statements that call it." },
          scratch_bytes = { default = 0, about = "The size of `tmp_buf_0`." },
          max_tile_rows = { default = "tile_rows", about = "The most rows that it takes." },
        },
      },
    },
  },
  facts = {
    op = {
      has_routine = [[#parts >= 2 and #parts <= max_routine_inputs and result.ctype != ''
        and multiple(block_bytes, result.element_bytes)]],
      whole_concat = "concat_request(rows, rows, false, false, false, false)",
      usable_ub = "max(ub - ub_reserve, 0)",
      distinct_parts = "list(x for x in parts if x.first == x.index)",
      joins_on_chip = "concat and family == 'concat' and has_routine and whole_concat.lowering == 'tiles'",
      staged_inputs = [[distinct_parts if joins_on_chip
        else list(x for x in inputs if any(m.input == x.index and not m.zeros for m in moves))]],
      staged_outputs = "list(y for y in outputs if y.bytes > 0)",
      staged_widths = "list(x.bytes / routine_rows for x in staged_inputs + staged_outputs)",
      -- A target that writes whole kernels has its own of these two.
      most_routine_sets = "1",
      most_routine_rows = "routine_rows",
      -- The number of a tiling is its sets of buffers. The last tile has to fit the first one's.
      routine_tilings = "list(tiled('routine', count, [routine_rows, 1]) for count in [most_routine_sets, 1])",
      routine_tiling = "routine_tilings[0 if most_routine_sets > 1 and routine_tilings[0].tiles_fit else 1]",
      routine_tiles = "list(t for t in routine_tiling.tiles if routine_tiling.tiles_fit)",
    },
    tiling = {
      tiles_fit = "#tiles > 0 and all(tiles[0].scratch_offset + t.scratch <= room for t in tiles)",
    },
    tile = {
      tile_concat = [[concat_request(tile_rows, rows, whole_concat.tiles_padded, whole_concat.tiles_flat,
        whole_concat.tiles_contiguous, whole_concat.tiles_small_tail)]],
    },
    kernel = { ub_bytes = "local_bytes" },
  },
  decisions = {
    op_routine = {
      rule "concat" {
        when = "joins_on_chip", routine_rows = "rows",
        padded_rows = "whole_concat.tiles_padded", spaced_inputs = "whole_concat.tiles_contiguous",
      },
      rule "none" { routine_rows = 0 },
    },
    tile_routine = {
      rule "concat" {
        when = "joins_on_chip", use = "concat_call",
        scratch_bytes = "tile_concat.tmp_buffer_size if tile_concat.concat_limits else 0",
        max_tile_rows = "1 if whole_concat.tiles_flat else min(tile_concat.most_tile_rows, max_printed_constant)",
      },
      rule "none" { max_tile_rows = 0 },
    },
    tile_buffers = {
      -- The outputs come last, as some routines read past their inputs.
      rule "routine" {
        room = "usable_ub", widths = "staged_widths", alignment = "block_bytes", padded = "padded_rows",
        spaced = "#staged_inputs if spaced_inputs else 0", sets = "number", most = "[most_routine_rows, 1]",
      },
    },
    tile_limits = {
      rule "concat" {
        when = "joins_on_chip",
        scratch = "align(scratch_bytes, block_bytes)", most_rows = "max_tile_rows", request = "tile_concat",
      },
      rule "routine" { scratch = "align(scratch_bytes, block_bytes)", most_rows = "max_tile_rows" },
    },
    op_concat = {
      rule "other" { when = "not concat" },
      rule "no_routine" { when = "not has_routine", rows = "rows" },
      -- A tiling with no tiles is given too, so that the plan says why the concat is copied.
      rule "tiles" {
        when = "joins_on_chip and routine_rows == rows and #routine_tiles == #routine_tiling.tiles",
        rows = "rows", whole = "whole_concat", tiling = "routine_tiling",
      },
      rule "copies" { rows = "rows", whole = "whole_concat" },
    },
  },
  params = { routine_file = "kernels.h" },
  files = { ["kernels.h"] = "kernel_header" },
  templates = {
    concat_call = "$(tile_concat.code)",
    kernel_header = "$include(kernel_file)$for(k in kernels)$include(kernel_function, k)$end",
  },
}
