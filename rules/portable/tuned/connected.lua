-- Fully connected layers on one pixel, where each weight is used once: three multiplications for four weights.
--
-- Inputs and weights have 128 added. A word holds the weights of four channels, whose sums a, b, c and d fit 24 bits
-- over 256 inputs. The whole word, its upper half and its odd bytes are multiplied, which gives enough to part them.
return {
  facts = {
    op = {
      tuned_is_connected = [[over_image
        or (type == 'FULLY_CONNECTED' or pointwise and groups == 1) and pixel_count == 1]],
      -- As [four channels at a time][input].
      tuned_quartets = [[reinterpret(convert(transpose(reshape(
        pad(reshape(weights + 128, [out_channels, -1]), [0, 0], [-out_channels % 4, 0], 0),
        [-1, 4, in_channels]), [0, 2, 1]), 'uint8'), 'uint32')]],
    },
  },
  decisions = {
    kernel_variant = {
      rule "tuned_connected" {
        before = "tuned_convolution", when = "tuned_is_connected and not over_image and tuned_can_weigh",
        use = "tuned_connected",
      },
      rule "tuned_connected_rows" {
        before = "tuned_convolution", when = "over_image and tuned_can_weigh",
        use = "tuned_connected", walk = "sums", scratch = "4 * out_channels",
      },
    },
  },
  templates = {
    tuned_connected = [[
$let(name = prefix + '_connect' + tuned_sign_name, skips = in_zero == -128)
$let(sum = prefix + '_sum_quartet' + ('_sparse' if skips else ''))
$(helper(include(tuned_quartet_text, name = sum, skips = skips)))$(helper(include(tuned_connect_text, name = name)))$\
    $include(tuned_scaling_constant, scales = tuned_scales, first = 0)
    static const $(prefix)_connections layer = {
        .weights = $(c_array(tuned_quartets)), .starts = $(tuned_words(tuned_starts(weight_sums, 128))),
        .scaling = &scaling, .sum = $sum, .depth = $in_channels, .channels = $out_channels,
    };
$if(over_image)
    $name(&layer, call, call->row * $(data.image_row_bytes), $(data.image_row_bytes));
$else
    $name(&layer, call, 0, $in_channels);
$end
]],

    tuned_connections = "$(helper(include(tuned_connections_text)))",
    tuned_connections_text = [[
$include(tuned_scaling)
typedef struct $(prefix)_connections {
    const uint32_t *weights, *starts;
    const $(prefix)_scaling *scaling;
    void (*sum)(const uint8_t *in, const uint32_t *weights, int32_t count, uint32_t sums[4]);
    int32_t depth, channels;
} $(prefix)_connections;
]],

    -- After a ReLU many inputs are -128, and the routine that `skips` passes over those.
    tuned_quartet_text = [=[
$include(tuned_connections)
/* Adds the products of up to 256 inputs to the sums of four channels. */
$(prefix)_apart static void $name(const uint8_t *in, const uint32_t *weights, int32_t count, uint32_t sums[4]) {
    const uint8_t *const end = in + count;
    uint32_t whole = 0, upper = 0, odd = 0;
#if $(prefix)_thumb_1
    if (count >= 8) {
        /* REV16 takes the place of the mask. It gives 256 times the word, less 65535 times the odd bytes. */
        const uint8_t *const stop = end - (count & 7);
        uint32_t x, word, spare;
        __asm__ volatile(
            ".syntax unified\n"
            "mov ip, %[whole]\n mov lr, %[whole]\n"
            "1:\n"
$for(i in range(8))
            "ldrb %[x], [%[in], #$i]\n eors %[x], %[sign]\n$if(skips) beq 2f\n$end ldr %[word], [%[weights], #$(4 * i)]\n"
            "rev16 %[spare], %[word]\n muls %[spare], %[x]\n add lr, %[spare]\n"
            "lsrs %[spare], %[word], #16\n muls %[spare], %[x]\n add ip, %[spare]\n"
            "muls %[word], %[x]\n adds %[whole], %[word]\n$if(skips) 2:\n$end"
$end
            "adds %[in], #8\n adds %[weights], #32\n ldr %[x], %[stop]\n cmp %[in], %[x]\n bne 1b\n"
            "mov %[word], ip\n mov %[spare], lr\n"
            : [in] "+&l"(in), [weights] "+&l"(weights), [whole] "+&l"(whole),
              [x] "=&l"(x), [word] "=&l"(word), [spare] "=&l"(spare)
            : [sign] "l"(128), [stop] "m"(stop)
            : "ip", "lr", "cc", "memory");
        upper = word;
        odd = (spare - (whole << 8)) * 65537;
    }
#endif
    for (; in != end; in++, weights++) {
        const uint32_t x = *in ^ 128u;
        whole += x * *weights;
        upper += x * (*weights >> 16);
        odd += x * (*weights >> 8 & 0xFF00FF);
    }
    /* `lower` is a + 256 b, `upper` is c + 256 d, and `odd` is b + 65536 d. Neither a nor c reaches 256 * 65536. */
    const uint32_t lower = whole - (upper << 16);
    const uint32_t b = (lower >> 8) - (((lower >> 8) - odd) & 0xFFFF);
    const uint32_t d = (upper >> 8) - (((upper >> 8) - ((odd - b) >> 16)) & 0xFFFF);
    sums[0] += lower - (b << 8);
    sums[1] += b;
    sums[2] += upper - (d << 8);
    sums[3] += d;
}
]=],

    tuned_connect_text = [=[
$include(tuned_connections)
/* Takes `length` inputs, which follow `done` others. Until the last, the totals wait in scratch. */
$(prefix)_apart static void $name(const $(prefix)_connections *layer, const $(prefix)_call *call, int32_t done,
        int32_t length) {
    const uint8_t *in = (const uint8_t *)call->in[0];
    const uint32_t *weights = layer->weights + done, *starts = done > 0 ? call->scratch : layer->starts;
    const $(prefix)_scaling *scaling = layer->scaling;
    const $(prefix)_scale *scale = scaling->scales;
    uint32_t excess = 0; /* of each sum, for the 128 in each weight */
    const uint8_t *x = in;
    for (const uint8_t *stop = in + (length & ~3); x != stop; x += 4)
        excess += (x[0] ^ 128u) + (x[1] ^ 128u) + (x[2] ^ 128u) + (x[3] ^ 128u);
    while (x != in + length)
        excess += *x++ ^ 128u;
    for (int32_t o = 0; o < layer->channels; weights += layer->depth) {
        uint32_t sums[4];
        sums[0] = sums[1] = sums[2] = sums[3] = 0 - 128 * excess;
        for (int32_t i = 0; i < length; i += 256)
            layer->sum(in + i, weights + i, length - i < 256 ? length - i : 256, sums);
        for (const uint32_t *sum = sums; sum != sums + 4 && o < layer->channels; o++, scale += scaling->step) {
            const uint32_t total = starts[o] + *sum++;
            if (done + length < layer->depth) {
                ((uint32_t *)call->scratch)[o] = total;
                continue;
            }
            $include(tuned_byte, byte = '((uint8_t *)call->out)[o]', distance = 'total', scaling = 'scaling',
              min = 'scaling->min', max = 'scaling->max')
        }
    }
}
]=],
  },
}
