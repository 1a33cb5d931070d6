-- All that the tuned kernels ask of a compiler beyond C99. Any other compiler, and any other core, gets plain C.
return {
  formulas = {
    -- Has model.c hold a function, and gives its name. The code begins with its parameters. Equal ones are stored once.
    ["tuned_function(returns, kind, code)"] = [[let(
      name = prefix + '_' + kind + '_' + text(define('tuned_' + kind, code).number),
      stored = helper(include(tuned_thumb) + prefix + '_apart static ' + returns + ' ' + name + code),
      name)]],
  },
  templates = {
    tuned_thumb = "$(helper(include(tuned_thumb_text)))",
    tuned_thumb_text = [[
/* Armv6-M and Armv8-M Baseline compute in only eight registers. The compiler spills them in long loops, unless
 * functions stay apart and each value is kept where the source has it. */
#if defined __GNUC__ && (defined __ARM_ARCH_6M__ || defined __ARM_ARCH_8M_BASE__) && !defined __ARM_BIG_ENDIAN
#define $(prefix)_thumb_1 1
#define $(prefix)_apart __attribute__((noinline))
#define $(prefix)_assembly __attribute__((naked, noinline, no_instrument_function))
#define $(prefix)_in_register __attribute__((unused))
#define $(prefix)_keep(value) __asm__ volatile("" : "+l"(value))
#define $(prefix)_rarely(condition) __builtin_expect(condition, 0)
#define $(prefix)_known_aligned(pointer, bytes) __builtin_assume_aligned(pointer, bytes)
#else
#define $(prefix)_thumb_1 0
#define $(prefix)_apart
#define $(prefix)_keep(value) (void)0
#define $(prefix)_rarely(condition) (condition)
#define $(prefix)_known_aligned(pointer, bytes) (pointer)
#endif
]],
  },
}
