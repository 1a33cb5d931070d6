-- What all the Helium kernels stand on: the check of the core, routines in assembly, and fills and copies.
return {
  templates = {
    mve_header = "$(helper(include(mve_header_code)))",
    mve_header_code = [[
#if !defined __ARM_FEATURE_MVE || defined __ARM_BIG_ENDIAN
#error "This model is for cortex_m55, and needs little-endian Helium: try -mcpu=cortex-m55 -mfloat-abi=hard."
#endif
#include <arm_mve.h>

/* A routine is all assembly, in a string longer than C99 promises to take. It finds its arguments in r0 to r3. */
#define $(prefix)_mve_routine __extension__ __attribute__((naked, no_instrument_function)) static void
#define $(prefix)_mve_in_register __attribute__((unused))
]],

    -- Gives the name of a function that is `code` in assembly. Ops with equal code share it.
    mve_routine = [[$let(function_name = prefix + '_' + name + '_' + text(define('mve_routine', code).number))$\
$(helper(include(mve_header_code)))$\
$(helper(include(mve_routine_code, name = function_name, about = about, parameters = parameters, code = code)))$\
$function_name]],
    mve_routine_code = [[
/* $about */
$(prefix)_mve_routine $name(
$for(k, parameter in enumerate(parameters))
    $parameter $(prefix)_mve_in_register$(',' if k < #parameters - 1 else ') {')
$end
    __asm__(
$(indented(indented(code)))$\
    );
}
]],

    -- Adds any number to a register. In place, it may overwrite r0.
    mve_add = [[
$if(abs(number) >= 4096)
$let(spare = 'r0' if to == from else to)
"   ldr $spare, =$number\n"
"   add $to, $from, $spare\n"
$elseif(number != 0 or to != from)
"   $('sub' if number < 0 else 'add') $to, $from, #$(abs(number))\n"
$end
]],

    -- These give the names of functions like memset and memcpy. Newlib's take short or unaligned runs byte by byte.
    mve_fill = [[$include(mve_routine, name = 'fill', about = 'Like memset.', code = include(mve_fill_code),
      parameters = ['void *to', 'int value', 'int32_t bytes'])]],
    mve_fill_code = [[
"   mov r12, lr\n"
"   vdup.8 q0, r1\n"
"   wlstp.8 lr, r2, 2f\n"
"1: vstrb.8 q0, [r0], #16\n"
"   letp lr, 1b\n"
"2: bx r12\n"
]],
    mve_copy = [[$include(mve_routine, name = 'copy', about = 'Like memcpy.', code = include(mve_copy_code),
      parameters = ['void *to', 'const void *from', 'int32_t bytes'])]],
    mve_copy_code = [[
"   mov r12, lr\n"
"   wlstp.8 lr, r2, 2f\n"
"1: vldrb.u8 q0, [r1], #16\n"
"   vstrb.8 q0, [r0], #16\n"
"   letp lr, 1b\n"
"2: bx r12\n"
]],

    -- Statements that copy a known number of bytes from `from` to `to`, which do not overlap.
    mve_copy_run = [[
$if(bytes in [1, 2, 4])
memcpy(to, from, $bytes);
$elseif(bytes < 16)
vstrbq_p_s8(to, vldrbq_z_s8(from, $(hex((1 << bytes) - 1))), $(hex((1 << bytes) - 1)));
$elseif(bytes <= 96)
$for(k in range(0, bytes, 16))
vstrbq_s8(to + $(min(k, bytes - 16)), vldrbq_s8(from + $(min(k, bytes - 16))));
$end
$else
$include(mve_copy)(to, from, $bytes);
$end
]],
  },
}
