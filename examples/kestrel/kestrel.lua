-- Kestrel, a made-up audio accelerator. docs/add-a-chip.md builds this file step by step.
return {
  about = "Kestrel, an audio accelerator",
  extends = "core",
  declare = {
    params = { tcm_bytes = { about = "Tightly coupled memory." } },
    decisions = {
      op_unit = { scope = "op", results = { unit = { type = "word", choices = { "winograd", "mac", "dsp" } } } },
    },
  },
  params = { tcm_bytes = 48 * KiB },
  spaces = {
    tcm = { capacity = "tcm_bytes", cost = 1 },
    arena = { cost = 10 },
    rom = { capacity = 256 * KiB },
  },
  families = {
    -- The newest `count` frames of [batch, frames, ...].
    last_frames = {
      when = "type == 'LastFrames' and inputs[0].rank >= 2 and has('count', 0)",
      facts = {
        stream = "inputs[0].strides[0]",
        kept = "attr('count', 0) * inputs[0].strides[1]",
      },
      moves = {
        { extents = "[inputs[0].shape[0], kept]", source_offset = "stream - kept", source_strides = "[stream, 1]" },
      },
    },
  },
  decisions = {
    tensor_spaces = {
      replace = true,
      rule "weights" { when = "constant", spaces = { "rom" } },
      -- The host cannot reach the TCM, and scratch is of no use outside it.
      rule "host" { when = "graph_io", spaces = { "arena" } },
      rule "scratch" { when = "workspace", spaces = { "tcm" } },
      rule "either" { spaces = { "tcm", "arena" } },
    },
    tensor_layout = {
      -- The MAC array reads and writes eight channels at a time.
      rule "c8" {
        first = true,
        when = [[rank == 4 and bytes > 0 and not graph_io
          and producer == 'Conv' and all(c == 'Conv' for c in consumers)]],
        layout = "c8", stored = "bytes / shape[3] * align(shape[3], 8)", alignment = 64,
      },
    },
    op_unit = {
      rule "winograd" {
        when = "type == 'Conv' and attr('kernel_shape', []) == [3, 3] and attr('strides', [1, 1]) == [1, 1]",
        unit = "winograd",
      },
      rule "mac" { when = "type in ['Conv', 'Gemm']", unit = "mac" },
      rule "dsp" { unit = "dsp" },
    },
    op_workspace = {
      -- Four rows of the input, transformed to 16 bits.
      rule "winograd" { first = true, when = "unit == 'winograd'", bytes = "4 * inputs[0].strides[1] * 2" },
    },
  },
  files = { ["jobs.c"] = "jobs" },
  templates = {
    address = "$space + $offset",
    jobs = [[
#include <stddef.h>

#include "kestrel.h"

$for(s in spaces)
extern unsigned char $(s.name)[]; /* $(s.size) bytes, aligned to $(s.alignment) */
$end

const struct job jobs[] = {
$for(o in ops if o.action == 'kernel')
    {$(quoted(o.name)), run_on_$(o.unit), $\
{$for(x in o.inputs + o.outputs if x.space != '')$include(address, x.tensor), $end$\
$for(w in o.placed_workspaces)$include(address, w), $end$()NULL}},
$end
    {NULL},
};
]],
  },
}
