/* Every command and option. The parser, the help, the man page and the completion all come from here. */
#include "cli/cli.h"

const cli_option_info cli_options[OPTION_COUNT] = {
    [OPT_TARGET] = {"target", 't', "TARGET", "the rules: a target's name, or a FILE.lua (default: see `targets`)"},
    [OPT_SET] = {"set", 0, "NAME=VALUE", "override a parameter or a memory; may be repeated"},
    [OPT_RULES_PATH] = {"rules-path", 0, "DIRS", "look for targets here first, then in NPURULES_PATH"},
    [OPT_OUTPUT] = {"output", 'o', "PATH", "where to write the result"},
    [OPT_FOLDER] = {"folder", 'o', "DIR", "where to write the files"},
    [OPT_FURTHER_OUTPUT] = {"output", 0, "TENSOR", "make this tensor a further output; may be repeated"},
    [OPT_CAPACITY] = {"capacity", 0, "BYTES", "the memory to fit into, such as 1048576 or 1MiB"},
    [OPT_TIME_LIMIT] = {"time-limit", 0, "SECONDS", "search for this long, in place of the repeatable default budget"},
    [OPT_DONATE] = {"donate", 0, "INPUT", "let this input's bytes be reused after its last reader; may be repeated"},
    [OPT_DONATE_ALL] = {"donate-all", 0, NULL, "the same for all inputs"},
    [OPT_SHARE] = {"share", 0, "OUTPUT=INPUT", "put that output on that input, as state; may be repeated"},
    [OPT_REORDER] = {"reorder", 0, NULL, "run the ops in the order that needs the least memory"},
    [OPT_SMALLEST] = {"smallest", 0, NULL, "find the smallest arena, by reordering ops and running them row by row"},
    [OPT_FEED] = {"feed", 0, NULL, "give the inputs no place in the arena: the model asks for them piece by piece"},
    [OPT_CONSTANTS] = {"constants", 0, NULL, "also write SPACE.bin, with the constants at their offsets"},
    [OPT_DIM] = {"dim", 0, "NAME=N", "give a symbolic dimension of an ONNX model a value"},
    [OPT_SHAPE] = {"shape", 0, "INPUT=1x3x8",
                   "give an input of an ONNX model, or a tensor that cannot be inferred, its shape"},
    [OPT_EXPLAIN] = {"explain", 0, NULL, "say which rule took each decision, and why"},
    [OPT_OP] = {"op", 0, "NAME", "explain only the decisions about this op"},
    [OPT_REPORT] = {"report", 0, "FILE.html", "also draw the plan as a memory map"},
    [OPT_INPUT] = {"input", 0, "FILE", "MiniMalloc's spelling of the operand"},
    [OPT_TIMEOUT] = {"timeout", 0, "DURATION", "MiniMalloc's spelling of --time-limit, such as 30s or 1m30s"},
    [OPT_MINIMIZE] = {"minimize_capacity", 0, NULL, "go on minimising after the capacity is met"},
    [OPT_VALIDATE] = {"validate", 0, NULL, "check the plan independently before writing it"},
    [OPT_COVERAGE] = {"min-coverage", 0, "PERCENT", "fail if fewer of the rules fire"},
    [OPT_FILTER] = {"filter", 0, "PATTERN", "run only the tests whose names match this Lua pattern"},
    [OPT_SWEEP] = {"sweep", 0, "COUNT",
                   "verify this many random requests (the default, with 300, if no FILE is given)"},
    [OPT_SEED] = {"seed", 0, "N", "seed of the sweep and of the values of symbols (default: 1)"},
    [OPT_BIND] = {"bind", 0, "SYMBOL=N", "run with this value of a symbol, not with a few small ones"},
    [OPT_MODEL] = {"model", 0, "FILE.h", "the model of further device routines; may be repeated"},
    [OPT_MACHINE] = {"machine", 0, "TARGET", "build and run a network as the rules of this other target say"},
    [OPT_COMPILER] = {"compiler", 0, "COMMAND", "build a network with this C compiler and these flags"},
    [OPT_RUNNER] = {"runner", 0, "COMMAND", "run a network with this, which is given the program's path"},
    [OPT_PROFILE] = {"profile", 0, NULL, "also count each op's instructions, on one input and without sanitizers"},
    [OPT_JSON] = {"json", 0, NULL, "print for programs, not for people"},
    [OPT_HELP] = {"help", 'h', NULL, "show this help"},
};

#define HAS(option) (UINT64_C(1) << OPT_##option)
#define RULES (HAS(TARGET) | HAS(SET) | HAS(RULES_PATH) | HAS(JSON))
#define SHARING (HAS(DONATE) | HAS(DONATE_ALL) | HAS(SHARE) | HAS(REORDER) | HAS(SMALLEST) | HAS(FEED))
#define ONNX (HAS(DIM) | HAS(SHAPE))

const cli_command cli_commands[] = {
    {"compile", "GRAPH -o DIR", "plan a graph's memory and generate its code",
     "GRAPH is JSON, or an ONNX or .tflite model. It writes plan.json, report.html and the target's own files into "
     "DIR. "
     "Without -o, DIR is the only value of --output, or the one that names no tensor.",
     "npurules compile model.onnx --dim batch=1 --set ub=192KiB -o out", 1, 1,
     RULES | ONNX | SHARING | HAS(CONSTANTS) | HAS(FOLDER) | HAS(FURTHER_OUTPUT) | HAS(CAPACITY) | HAS(TIME_LIMIT) |
         HAS(EXPLAIN) | HAS(OP),
     cli_compile},
    {"plan", "IN.csv [-o OUT.csv]", "find offsets for buffers with lifetimes",
     "The files are in MiniMalloc's CSV dialect. It minimises the peak, or with --capacity stops at the first plan "
     "that "
     "fits. Ctrl-C keeps the best plan so far. MiniMalloc's options for its own search are ignored.",
     "npurules plan buffers.csv -o plan.csv --capacity 1MiB --report plan.html", 0, 1,
     RULES | HAS(OUTPUT) | HAS(CAPACITY) | HAS(TIME_LIMIT) | HAS(REPORT) | HAS(INPUT) | HAS(TIMEOUT) | HAS(MINIMIZE) |
         HAS(VALIDATE),
     cli_plan},
    {"eval", "[FILE]", "answer JSON requests",
     "It reads one request, or one on each line, from FILE or standard input, and prints one line for each. With "
     "--explain each result gains a trace, which is also printed for people on standard error unless --json is given.",
     "echo '{\"op\":\"tensor_size\",\"dtype\":\"int4\",\"shape\":[3,3]}' | npurules eval", 0, 1, RULES | HAS(EXPLAIN),
     cli_eval},
    {"import", "MODEL [-o GRAPH.json]", "turn an ONNX or .tflite model into a graph",
     "For ONNX, weights are not needed, and it uses the first Python that has the onnx package, or the one in "
     "NPURULES_PYTHON.",
     "npurules import model.onnx --shape image=1x3x224x224 -o graph.json", 1, 1, ONNX | HAS(OUTPUT), cli_import},
    {"targets", "", "list the targets and their parents", "Those on your own search path are included.",
     "npurules targets --rules-path my/rules", 0, 0, HAS(RULES_PATH) | HAS(JSON), cli_script},
    {"show", "[TARGET] [NAME...]", "print a target's parameters and decisions, and where each was set",
     "With NAMEs it prints only the parameters, facts, decisions or templates that have one of them in their name, "
     "and the rules that are called so.",
     "npurules show --target my_chip.lua concat_variant", 0, SIZE_MAX, RULES, cli_script},
    {"check", "[TARGET...]", "find the faults in rule files",
     "It prints each as file:line: message, and then ends with status 2. It is silent about sound rules.",
     "npurules check my_chip.lua", 0, SIZE_MAX, RULES, cli_script},
    {"diff", "TARGET TARGET [FILE]", "compare two targets",
     "FILE is a graph or requests. With it, diff also shows which decisions change and what that does to the results.",
     "npurules diff default my_chip.lua graph.json", 2, 3, (RULES & ~HAS(TARGET)) | ONNX, cli_script},
    {"test", "[SPEC...]", "run busted specs against rules, and report which rules never fired",
     "A SPEC is a file, or a folder with files named *_spec.lua; the default is the folder spec. In them, "
     "require(\"npurules\").open() opens the --target.",
     "npurules test --target my_chip.lua --min-coverage 100 my_chip_spec.lua", 0, SIZE_MAX,
     RULES | HAS(COVERAGE) | HAS(FILTER), cli_script},
    {"verify", "[FILE]", "run generated code, and compare it with what the ops should do",
     "A MODEL.tflite on a target that writes C runs beside the plain kernels, here or on QEMU, and the first op that "
     "differs is named. Otherwise FILE is a graph, the folder that compile wrote, or concat requests; without one, "
     "random concats are swept. That needs a C++20 compiler: c++, or the one in CXX. Device code runs on a model of "
     "its documented behaviour, which is not the hardware.",
     "npurules verify model.tflite --target my_core.lua", 0, 1,
     RULES | ONNX | SHARING | HAS(CAPACITY) | HAS(SWEEP) | HAS(SEED) | HAS(BIND) | HAS(MODEL) | HAS(MACHINE) |
         HAS(COMPILER) | HAS(RUNNER) | HAS(PROFILE),
     cli_script},
    {"completion", "bash|zsh", "print a script that completes commands, options and targets",
     "An installation already has it where bash looks.", "source <(npurules completion bash)", 1, 1, 0, cli_completion},
    {"manual", "", "print the man page", "An installation already has it where man looks.",
     "npurules manual | man -l -", 0, 0, 0, cli_manual},
    {0},
};
