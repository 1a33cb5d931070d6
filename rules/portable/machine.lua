-- How `npurules verify` builds and runs a network. Each value is split at blanks, and no shell sees it.
return {
  declare = {
    params = {
      test_compiler = { type = "word", about = "For `verify`: the C compiler and its flags." },
      test_sanitizers = { type = "word", about = "For `verify`: further flags, which make faults stop the program." },
      test_board = {
        type = "word", about = "For `verify`: the sources and flags that give `board.h`; `{board}` is its folder.",
      },
      test_runner = { type = "word", about = "For `verify`: what is given the program to run, if anything." },
    },
  },
  params = {
    test_compiler = "cc -O1",
    test_sanitizers = "-g -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all",
    test_board = "{board}/host.c",
    test_runner = "",
  },
}
