-- Fully connected layers on one pixel, where each weight is used once: three multiplications for four weights.
--
-- Inputs and weights have 128 added. A word holds the weights of four channels, whose sums a, b, c and d fit 24 bits
-- over 256 inputs. The whole word, its upper half and its odd bytes are multiplied, which gives enough to part them.
return {
  facts = {
    op = {
      -- As [four channels at a time][input].
      tuned_quartets = [[reinterpret(convert(transpose(reshape(
        pad(reshape(weights + 128, [out_channels, -1]), [0, 0], [-out_channels % 4, 0], 0),
        [-1, 4, in_channels]), [0, 2, 1]), 'uint8'), 'uint32')]],
    },
  },
  decisions = {
    kernel_variant = {
      -- Slower, but the image need never be whole.
      rule "tuned_connected_rows" {
        before = "tuned_convolution", when = "over_image and striping and tuned_can_weigh",
        use = "tuned_connected", walk = "sums", scratch = "4 * out_channels",
      },
      rule "tuned_connected" {
        before = "tuned_convolution", use = "tuned_connected",
        when = "(type == 'FULLY_CONNECTED' or pointwise and groups == 1) and pixel_count == 1 and tuned_can_weigh",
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
$if(walk == 'sums')
    $name(&layer, call, call->row * $(data.image_row_bytes), $(data.image_row_bytes));
$else
    $name(&layer, call, 0, $in_channels);
$end
]],

    tuned_connections = "$(helper(include(tuned_connections_text)))",
    tuned_connections_text = [[
$include(tuned_scaling)
/* The products of up to 256 inputs with four channels: a + 256 b + 65536 upper, c + 256 d, and b + 65536 d. */
typedef struct $(prefix)_quartet {
    uint32_t whole, upper, odd;
} $(prefix)_quartet;

typedef struct $(prefix)_connections {
    const uint32_t *weights, *starts;
    const $(prefix)_scaling *scaling;
    void (*sum)(const uint8_t *in, const uint32_t *weights, int32_t count, $(prefix)_quartet *sums);
    int32_t depth, channels;
} $(prefix)_connections;
]],

    -- After a ReLU many inputs are -128, and the assembly that `skips` passes over those.
    tuned_quartet_text = [=[
$include(tuned_connections)
#if $(prefix)_thumb_1
$(prefix)_assembly static void $name(const uint8_t *in $(prefix)_in_register,
        const uint32_t *weights $(prefix)_in_register, int32_t count $(prefix)_in_register,
        $(prefix)_quartet *sums $(prefix)_in_register) {
    __asm__(
        ".syntax unified\n push {r3-r7, lr}\n"
        "movs r3, #128\n movs r7, #0\n mov ip, r7\n mov lr, r7\n"
        /* The loop takes eight inputs, so it is first entered part of the way in. */
        "rsbs r4, r2, #0\n movs r5, #7\n ands r4, r5\n adds r2, r0\n subs r0, r4\n lsls r5, r4, #2\n subs r1, r5\n"
        "movs r5, #$(24 if skips else 22)\n muls r4, r5\n add pc, r4\n nop\n"
        "1:\n .irp i, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "ldrb r4, [r0, #\\i]\n eors r4, r3\n$if(skips) beq.n 2f\n$end ldr r5, [r1, #4 * \\i]\n"
        "rev16 r6, r5\n muls r6, r4\n add lr, r6\n"
        "lsrs r6, r5, #16\n muls r6, r4\n add ip, r6\n"
        "muls r5, r4\n adds r7, r5\n"
        "$if(skips)2:\n $end.endr\n adds r0, #8\n adds r1, #32\n cmp r0, r2\n bne 1b\n"
        /* REV16 stood in for the mask. It gives 256 times the word, less 65535 times the odd bytes. */
        "lsls r0, r7, #8\n mov r2, lr\n subs r2, r0\n lsls r0, r2, #16\n adds r2, r0\n"
        "movs r0, r7\n mov r1, ip\n ldr r3, [sp]\n stm r3!, {r0-r2}\n"
        "pop {r3-r7, pc}\n");
}
#else
static void $name(const uint8_t *in, const uint32_t *weights, int32_t count, $(prefix)_quartet *sums) {
    uint32_t whole = 0, upper = 0, odd = 0;
    for (int32_t i = 0; i < count; i++) {
        const uint32_t x = in[i] ^ 128u;
        whole += x * weights[i];
        upper += x * (weights[i] >> 16);
        odd += x * (weights[i] >> 8 & 0xFF00FF);
    }
    *sums = ($(prefix)_quartet){whole, upper, odd};
}
#endif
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
        for (int32_t i = 0; i < length; i += 256) {
            $(prefix)_quartet mixed;
            layer->sum(in + i, weights + i, length - i < 256 ? length - i : 256, &mixed);
            /* Since a and c are below 256 * 65536, the low 16 bits of b and d settle them. */
            const uint32_t upper = mixed.upper, lower = mixed.whole - (upper << 16);
            const uint32_t b = (lower >> 8) - (((lower >> 8) - mixed.odd) & 0xFFFF);
            const uint32_t d = (upper >> 8) - (((upper >> 8) - ((mixed.odd - b) >> 16)) & 0xFFFF);
            sums[0] += lower - (b << 8);
            sums[1] += b;
            sums[2] += upper - (d << 8);
            sums[3] += d;
        }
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
