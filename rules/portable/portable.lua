-- Any machine with a C compiler. The caller supplies the kernels, and model.c carries out all moves.
return {
  about = "Any machine with a C compiler: writes model.c and model.h",
  extends = "core",
  include = { "portable/copies", "portable/copies_text", "portable/header", "portable/tables", "portable/model" },
  spaces = { constants = {} },
  decisions = {
    tensor_spaces = {
      rule "constant" { when = "constant", spaces = { "constants" } },
    },
  },
}
