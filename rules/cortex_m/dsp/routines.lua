-- The inner loops need all fourteen registers. Each is therefore a naked function, which is the same at every level of
-- optimisation and with or without a frame pointer.
return {
  formulas = {
    -- Has model.c hold a routine with that assembly, and gives its name. Equal routines are stored once.
    ["dsp_routine(kind, about, parameters, assembly)"] = [[let(
      name = prefix + '_dsp_' + kind + '_' + text(define('dsp_' + kind, assembly).number),
      stored = helper(include(dsp_routine_text, name = name, about = about, parameters = parameters,
        assembly = assembly)),
      name)]],
    -- The names of `count` registers from r`first` on.
    ["dsp_registers(first, count)"] = "['r' + text(r) for r in range(first, first + count)]",
  },
  templates = {
    dsp_core = "$(helper(include(dsp_core_text)))",
    dsp_core_text = [[
#if !defined __ARM_FEATURE_DSP || !defined __thumb2__ || !defined __GNUC__
#error "this model needs gcc or clang, and a core with the DSP extension, such as -mcpu=cortex-m4"
#elif defined __ARM_BIG_ENDIAN
#error "this model needs a little-endian core"
#endif

#include <string.h>

/* A routine is all assembly, and finds its arguments in r0 to r3. */
#define $(prefix)_dsp_routine __attribute__((naked, noinline, no_instrument_function)) static void
#define $(prefix)_dsp_in_register __attribute__((unused))
]],
    dsp_routine_text = [[
$include(dsp_core)$\
/* $about */
$(prefix)_dsp_routine $name(
    $(join([p + ' ' + prefix + '_dsp_in_register' for p in parameters], ', '))) {
    __asm__(
        $include(dsp_verbatim, lines = assembly)
    );
}
]],
    dsp_verbatim = "$lines",

    -- Loads or stores the words at `pointer`, and moves it past them. LDM and STM do not take a single register.
    dsp_load = [[
$if(#registers == 1)
"ldr $registers, [$pointer], #4\n"
$else
"ldm $pointer!, {$registers}\n"
$end
]],
    dsp_store = [[
$if(#registers == 1)
"str $registers, [$pointer], #4\n"
$else
"stm $pointer!, {$registers}\n"
$end
]],
    dsp_constant = [[
"movw $register, #$(value & 0xFFFF)\n"
$if(value >> 16 != 0)
"movt $register, #$(value >> 16 & 0xFFFF)\n"
$end
]],
    dsp_repeat = [[
$if(times == 1)
$lines$\
$elseif(times > 1)
".rept $times\n"
$(indented(lines))$\
".endr\n"
$end
]],
  },
}
