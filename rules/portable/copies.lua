-- The C that carries out an op's moves.
return {
  facts = {
    op = {
      -- A function's parameters are the operands that its moves touch.
      read_inputs = "list(x for x in inputs if any(not m.zeros and m.input == x.index for m in moves))",
      written_outputs = "list(y for y in outputs if y.bytes > 0)",
    },
    move = {
      loops = "range(rank - 1 if run > 1 else rank)",
    },
  },
  decisions = {
    op_code = {
      rule "copies" {
        first = true, when = "#moves > 0 and all(m.element_bytes > 0 for m in moves) and all(x.space != '' for x in read_inputs)",
        use = "copy_function",
      },
    },
  },
  templates = {
    copy_function = [[
($for(y in written_outputs)$if(y.index != written_outputs[0].index), $()$end$\
unsigned char *y$(y.index)$end$for(x in read_inputs), const unsigned char *x$(x.index)$end) {
$for(m in moves)
$include(copy_loops, m)
$end
}
]],
    copy_loops = [[
$for(a in loops)
    for (ptrdiff_t i$a = 0; i$a < $(extents[a]); i$a++)
$end
        mem$if(zeros)set$else$()cpy$end(y$output + $(offset * element_bytes)$for(a in loops) + i$a * $(strides[a] * element_bytes)$end, $\
$if(zeros)0$else$()x$input + $(source_offset * element_bytes)$for(a in loops) + i$a * $(source_strides[a] * element_bytes)$end$end, $(run * element_bytes));
]],
  },
}
