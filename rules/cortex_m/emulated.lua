-- What `verify` needs on QEMU's Cortex-M boards. They have no library for the sanitizers, so a finding is a trap.
return {
  params = {
    test_sanitizers = "-fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error",
    test_board = "-nostartfiles -L {board} -T mps2.ld {board}/cortex_m.c",
  },
}
