-- Single instructions, for the kernels that are written in C. The <arm_acle.h> of gcc 12 lacks several of them.
return {
  templates = {
    dsp_words = "$include(dsp_core)$(helper(include(dsp_words_text)))",
    dsp_words_text = [[
#define $(prefix)_dsp_inline __attribute__((always_inline, unused)) static inline

/* Four bytes at any address. Clang would take them one by one, so these too are assembly. */
typedef struct __attribute__((packed, may_alias)) $(prefix)_dsp_word {
    uint32_t bytes;
} $(prefix)_dsp_word;

$(prefix)_dsp_inline uint32_t $(prefix)_dsp_load4(const void *from) {
    uint32_t bytes;
    __asm__("ldr %0, %1" : "=r"(bytes) : "m"(*(const $(prefix)_dsp_word *)from));
    return bytes;
}

$(prefix)_dsp_inline void $(prefix)_dsp_store4(void *to, uint32_t bytes) {
    __asm__("str %1, %0" : "=m"(*($(prefix)_dsp_word *)to) : "r"(bytes));
}

/* The greater, and the lesser, of each of four pairs of signed bytes. */
$for(name, order in zip(['max4', 'min4'], ['%1, %2', '%2, %1']))
$(prefix)_dsp_inline uint32_t $(prefix)_dsp_$name(uint32_t a, uint32_t b) {
    uint32_t chosen;
    __asm__("ssub8 %0, $order\n sel %0, %1, %2" : "=&r"(chosen) : "r"(a), "r"(b) : "cc");
    return chosen;
}

$end
/* Two of four signed bytes as the halves of a word, or added to them: bytes 0 and 2, or bytes 1 and 3. */
$for(lanes, turn in zip(['even', 'odd'], ['', ', ror #8']))
$(prefix)_dsp_inline uint32_t $(prefix)_dsp_$lanes(uint32_t bytes) {
    __asm__("sxtb16 %0, %1$turn" : "=r"(bytes) : "r"(bytes));
    return bytes;
}

$(prefix)_dsp_inline uint32_t $(prefix)_dsp_add_$lanes(uint32_t halves, uint32_t bytes) {
    __asm__("sxtab16 %0, %1, %2$turn" : "=r"(halves) : "r"(halves), "r"(bytes));
    return halves;
}

$end
/* Adds the product of the low halves, or that of the high ones. */
$for(name, which in zip(['add_low_product', 'add_high_product'], ['bb', 'tt']))
$(prefix)_dsp_inline int32_t $(prefix)_dsp_$name(int32_t total, uint32_t a, uint32_t b) {
    __asm__("smla$which %0, %1, %2, %3" : "=r"(total) : "r"(a), "r"(b), "r"(total));
    return total;
}

$end
/* A constant that the compiler is to keep in a register, where an instruction can shift its other operand. */
$(prefix)_dsp_inline int32_t $(prefix)_dsp_held(int32_t value) {
    __asm__("" : "+r"(value));
    return value;
}

/* addend + a * b / 2^32, with halves upward. */
$(prefix)_dsp_inline int32_t $(prefix)_dsp_add_top_word(int32_t addend, int32_t a, int32_t b) {
    __asm__("smmlar %0, %1, %2, %3" : "=r"(addend) : "r"(a), "r"(b), "r"(addend));
    return addend;
}
]],
    -- The shift is part of the instruction, so each has a function.
    dsp_saturate_text = [[
$(prefix)_dsp_inline int8_t $(prefix)_dsp_saturate_$shift(int32_t value) {
    __asm__("ssat %0, #8, %1$if(shift > 0), asr #$shift$end" : "=r"(value) : "r"(value));
    return (int8_t)value;
}
]],
  },
}
