-- Whole Ascend C kernels, in entries.cpp: which ops get one, its parameters and its blocks. See docs/ascend.md.
return {
  include = { "concat/bounds", "entries/transfers", "entries/copies", "entries/routines" },
  declare = {
    params = {
      min_dma_run_bytes = { about = "An op other than a concat is copied by DMA if its mean run has this many bytes." },
      min_tile_bytes = { min = 1, about = "A core's share of an op is at least this, so a small op takes few cores." },
      max_entry_moves = { about = "The most moves of a whole kernel; 0 for no whole kernels." },
      max_blocks = { min = 1, about = "The most blocks of a launch." },
      entry_headers = { type = "list of word", about = "The headers of the on-chip routines that entries call." },
    },
  },
  params = {
    min_dma_run_bytes = 32, min_tile_bytes = 16 * KiB, max_entry_moves = 16384, max_blocks = 65535,
    entry_headers = { "concat.h", "kernels.h" },
  },
  formulas = {
    -- Operands are numbered here with the inputs first. An argument that is no operand's address gives -1.
    ["operand_of(kind, number)"] = [[number if kind == 'input'
      else present_inputs[number] if kind == 'input_instance'
      else #inputs + number if kind == 'output' and outputs[number].dtype != ''
      else #inputs + present_outputs[number] if kind == 'output_instance'
      else -1]],
  },
  facts = {
    op = {
      -- The bound on sizes lets the other formulas count bits.
      has_entry_size = [[#moves > 0 and #moves <= max_entry_moves
        and all(x.bytes < MiB * GiB for x in inputs + outputs)]],
      why_no_entry = [['' if #moves == 0
        else 'an entry cannot find its operands in its args format' if has_entry_size
        else 'it is too large, or has more moves than max_entry_moves']],
      moved_bytes = "sum(y.bytes for y in outputs)",
      entry_cores = "max(min(min(vector_cores, max_blocks), moved_bytes / min_tile_bytes), 1)",
      core_bytes = "align(moved_bytes, entry_cores) / entry_cores",

      present_inputs = "list(x.index for x in inputs if x.dtype != '')",
      present_outputs = "list(y.index for y in outputs if y.dtype != '')",
      argument_offsets = "starts(argument_sizes)",
      argument_operands = [[list(
        operand_of(kind, number) if size == 8 and multiple(at, 8) else -1
        for kind, number, size, at in zip(argument_kinds, argument_indices, argument_sizes, argument_offsets))]],
      -- The usual case, which one pass tells however many operands there are. Any other takes a search for each.
      operands_in_order = "list(n for n in argument_operands if n >= 0) == range(#inputs + #outputs)",
      moved_operands = "list(m.input for m in moves if not m.zeros) + list(#inputs + m.output for m in moves)",
      -- An entry's parameters are the arguments up to the last that it needs.
      parameter_count = [[1 + (position(argument_operands, #inputs + #outputs - 1) if operands_in_order
        else max(position(argument_operands, n) for n in moved_operands))]],
      parameter_operands = [[list(argument_operands[k] if operands_in_order
        or position(argument_operands, argument_operands[k]) == k else -1 for k in range(parameter_count))]],
      search_is_short = "#argument_operands * (#argument_operands + #moves) <= 4 * MiB",
      format_has_addresses = [[
        (operands_in_order or search_is_short and all(n in argument_operands for n in moved_operands))
        and all(multiple(argument_sizes[k], 4) for k in range(parameter_count))]],
    },
    file = {
      calls_routines = "any(o.routine_rows > 0 and o.lowering == 'routine_entry' for o in functions)",
    },
  },
  decisions = {
    op_code = {
      rule "no_entry" {
        before = "none", when = "not has_entry_size or not format_has_addresses",
        reason = "$if(family != '')$why_no_entry$elseif(type_has_family)$why_declined$end",
      },
      rule "uneven_rows" {
        before = "none",
        when = "routine_rows > 0 and any(not multiple(x.bytes, routine_rows) for x in staged_inputs + staged_outputs)",
        refuse = "op_routine gives $routine_rows rows, which do not divide the bytes of every operand",
      },
      rule "routine" { before = "none", when = "routine_rows > 0 and #routine_tiles > 0", use = "routine_entry" },
      rule "dma" {
        before = "none",
        when = [[all(m.moves_whole_bytes for m in moves)
          and (concat or moved_bytes / sum(m.pieces for m in moves) >= min_dma_run_bytes)
          and all(#m.dma_tiles > 0 for m in moves)]],
        use = "dma_entry",
      },
      rule "none" { reason = "no routine takes it, and its runs of bytes are too short or too far apart for the DMA" },
    },
    op_entry = {
      rule "routine" {
        before = "none", when = "lowering == 'routine_entry'", entry = "$entry_prefix$function",
        blocks = "min(entry_cores, sum(t.count for t in routine_tiles))",
      },
      rule "dma" {
        before = "none", when = "lowering == 'dma_entry'", entry = "$entry_prefix$function",
        blocks = "min(entry_cores, sum(m.dma_tile_count for m in moves))",
      },
    },
  },
  files = { ["entries.cpp"] = "entry_file" },
  templates = {
    entry_file = [[
// Whole kernels generated by npurules. plan.json gives each op's entry, and the blocks to launch it with.
#include "kernel_operator.h"
using namespace AscendC;
$for(header in entry_headers if calls_routines)
#include $(quoted(header))
$end
$if(#functions > 0)

$include(transfer_functions)

$include(copy_functions)
$end
$for(o in functions if o.entry != '')

// First used by op $(quoted(o.name)).
extern "C" __global__ __vector__ void $(o.entry)$(o.code)$\
$end
]],
    entry_parameters = [[
$for(k, operand in enumerate(parameter_operands) if argument_sizes[k] > 0)$if(argument_offsets[k] > 0),$end$()
$if(operand >= #inputs)
    __gm__ uint8_t *out$(operand - #inputs)$\
$elseif(operand >= 0)
    __gm__ uint8_t *in$operand$\
$elseif(multiple(argument_offsets[k], 8) and multiple(argument_sizes[k], 8))
    $(['uint64_t' for word in range(argument_sizes[k] / 8)])$\
$else
    $(['uint32_t' for word in range(argument_sizes[k] / 4)])$\
$end
$end]],
  },
}
