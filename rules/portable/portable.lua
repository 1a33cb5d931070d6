-- Any machine with a C compiler. model.c carries out moves and int8 ops, and calls the caller's kernel for the rest.
return {
  about = "Any machine with a C compiler: writes model.c and model.h",
  extends = "core",
  include = {
    "portable/copies", "portable/copies_text", "portable/kernels", "portable/calls", "portable/plain/arithmetic",
    "portable/plain/filters", "portable/plain/reductions", "portable/plain/elementwise", "portable/plain/resizing",
    "portable/tuned/variants",
    "portable/windows", "portable/row_moves", "portable/row_calls",
    "portable/header", "portable/tables", "portable/model", "portable/machine",
    "shared/int8/rewrites", "shared/rewrites/moves", "shared/rewrites/dead",
  },
  spaces = { constants = {} },
  decisions = {
    tensor_spaces = {
      rule "constant" { when = "constant", spaces = { "constants" } },
    },
  },
}
