-- Which kernel carries out an int8 op, and how it is called. docs/kernels.md describes the interface.
local WALKS = { "usual", "run", "window", "sums", "whole" }

return {
  include = { "shared/int8" },
  declare = {
    params = {
      plain_kernels = { type = "boolean", about = "Use only the plain kernels, which take every shape." },
      scratch_gap = { about = "Unused bytes after a kernel's scratch, in which `verify` sees an overrun." },
      max_stack_rows = { about = "A window of more rows has their addresses in the arena, not on the stack." },
    },
    decisions = {
      kernel_variant = {
        scope = "op",
        about = "A kernel that takes the place of the plain one.",
        results = {
          use = { type = "template", default = "", text = "variant_code", about = "Its statements." },
          scratch = { default = 0, about = "The bytes of scratch that it needs." },
          walk = { type = "word", choices = WALKS, default = "usual", about = "How it is called." },
        },
      },
      kernel_operands = {
        scope = "op",
        about = "Refuses operands that the code of an int8 op cannot reach.",
        results = { reaches_operands = { type = "boolean", default = true, about = "It can." } },
      },
      plain_kernel = {
        scope = "op",
        about = "The kernel that takes every shape.",
        results = {
          plain = { type = "template", text = "plain_code", about = "Its statements." },
          plain_scratch = { default = 0, about = "The bytes of scratch that it needs." },
          plain_walk = { type = "word", choices = WALKS, default = "usual", about = "How it is called." },
        },
      },
    },
  },
  params = { plain_kernels = false, scratch_gap = 0, max_stack_rows = 16 },
  formulas = {
    -- Has the text come once in model.c, before the kernels, and gives no text itself.
    ["helper(text)"] = "let(stored = define('helper', text), '')",
    ["c_array(elements)"] =
      "prefix + '_array_' + text(define('array', reshape(elements, [-1])).number) + '.items'",
    -- What follows a C expression to add, multiply or divide by a number: nothing, if that would change nothing.
    ["c_plus(n)"] = "'' if n == 0 else (' + ' if n > 0 else ' - ') + text(abs(n))",
    ["c_times(n)"] = "'' if n == 1 else ' * ' + text(n)",
    ["c_over(n)"] = "'' if n == 1 else ' / ' + text(n)",
  },
  facts = {
    op = {
      has_variant = "not plain_kernels and weight_zero == 0 and use != ''",
      kernel_decision = "'kernel_variant' if has_variant else 'plain_kernel'",
      given_walk = "walk if has_variant else plain_walk",
      kernel_walk = "usual_walk if given_walk == 'usual' else given_walk",
      kernel_scratch = "scratch if has_variant else plain_scratch",
      kernel_number =
        "define('kernel', include(kernel_heading) + (variant_code if has_variant else plain_code)).number",
      rows_in_arena = "kernel_walk == 'window' and window_size > max_stack_rows",
      row_alignment = [[gcd([16, block_alignment, concat_alignment, result.image_row_bytes]
        + ([out_channels] if over_image or usual_walk == 'sums' else [])
        + list(x.image_row_bytes for x in tensor_inputs))]],
    },
  },
  decisions = {
    kernel_variant = {
      rule "none" {},
    },
    plain_kernel = {
      rule "convolution" { when = "type == 'CONV_2D'", plain = "plain_convolution" },
      rule "depthwise" { when = "type == 'DEPTHWISE_CONV_2D'", plain = "plain_depthwise" },
      rule "transposed" { when = "type == 'TRANSPOSE_CONV'", plain = "plain_transposed" },
      rule "dense_over_image" {
        when = "over_image", plain = "plain_dense_rows", plain_walk = "sums", plain_scratch = "4 * out_channels",
      },
      rule "dense" { when = "type == 'FULLY_CONNECTED'", plain = "plain_dense" },
      rule "global_pool" { when = "global_pool", plain = "plain_whole_image", plain_scratch = "4 * in_channels" },
      rule "pool" { when = "is_pool", plain = "plain_pool" },
      rule "spatial_mean" { when = "spatial_mean", plain = "plain_whole_image", plain_scratch = "4 * in_channels" },
      rule "mean" { when = "type == 'MEAN'", plain = "plain_mean" },
      rule "softmax" { when = "type == 'SOFTMAX'", plain = "plain_softmax" },
      rule "pairwise" { when = "is_pairwise", plain = "plain_pairwise" },
      rule "lookup" { when = "is_lookup", plain = "plain_lookup" },
      rule "quantize" { when = "type == 'QUANTIZE'", plain = "plain_quantize" },
      rule "dequantize" { when = "type == 'DEQUANTIZE'", plain = "plain_dequantize" },
      rule "nearest" { when = "type == 'RESIZE_NEAREST_NEIGHBOR'", plain = "plain_nearest" },
      rule "bilinear" { plain = "plain_bilinear" },
    },
    -- Weights lose their places before layouts and code are chosen. Only int8_support comes early enough to keep them.
    kernel_operands = {
      rule "no_weights" {
        when = "calls_kernel and any(x.dtype != '' and x.space == '' for x in inputs[#tensor_inputs:])",
        refuse = "its weights have no address; leave it to the caller by a rule of int8_support, not of op_code",
      },
      rule "not_dense" {
        when = "not calls_kernel and any(x.layout != 'dense' or x.space == '' for x in tensor_inputs + outputs)",
        refuse = "its kernel needs dense operands with addresses; a rule of int8_support can leave it to the caller",
      },
      rule "reached" {},
    },
    op_code = {
      rule "int8_kernel" { first = true, when = "is_int8", use = "kernel_step", variant = "$kernel_decision" },
      rule "none" {
        reason = "$if(obstacle != '')$obstacle$elseif(family != '')$why_no_copy"
          .. "$elseif(type_has_family)$why_declined$end",
      },
    },
    op_workspace = {
      rule "int8_kernel" {
        first = true, when = "is_int8",
        bytes = "align(kernel_scratch, 8) + 8 * window_size if rows_in_arena else kernel_scratch",
      },
    },
    tensor_layout = {
      rule "kernel_scratch" {
        first = true, when = "workspace and writers[0].is_int8", alignment = 8, stored = "bytes + scratch_gap",
      },
    },
    tensor_spaces = {
      -- Each kernel stores what it needs of its weights, in its own order.
      rule "compiled_in" {
        first = true, spaces = {},
        when = [[has_data and not graph_io and reader_count > 0
          and all(r.is_int8 and all(x.tensor.index != index for x in r.tensor_inputs) for r in readers)]],
      },
    },
  },
}
