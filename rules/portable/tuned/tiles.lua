-- Products of a matrix of weights with three pixels at once, in two multiplications for each weight.
--
-- The inputs p, q and r that meet one weight become a column of two words, p + (r << 21) and q + (r << 10). Over 64
-- columns each pixel's sum fits 21 bits. The first word then holds p's sum and the low 11 bits of r's; without those,
-- the second holds q's sum and the rest of r's. Weights are stored with 128 added, since Thumb-1 has no signed load with
-- a constant offset. The total of the columns takes that away again.
return {
  formulas = {
    -- Each chunk of 64 columns adds this to a sum, so that none is negative.
    ["tuned_lift(depth)"] = "align(depth, 64) / 64 * 0xFFFFF",
    ["tuned_tile_routine(adds, ends)"] = [[let(
      name = prefix + ('_finish_tile' + ('_totals' if adds else '') + tuned_sign_name if ends else '_add_tile'),
      stored = helper(include(tuned_multiply_text, name = name, adds = adds, ends = ends)),
      name)]],
  },
  templates = {
    tuned_tile = "$(helper(include(tuned_tile_text)))",
    tuned_tile_text = [=[
$include(tuned_scaling)
/* Up to 64 columns of three pixels, and the channels that they are to be multiplied for. */
typedef struct $(prefix)_tile {
    int32_t count, channels, depth;
    uint32_t sums[2];       /* of the columns */
    const uint8_t *weights; /* for the first channel and column; the next channel's are `depth` further */
    const uint32_t *starts;
    uint32_t *totals; /* three for each channel, over the chunks before this one */
    const $(prefix)_scaling *scaling;
    const $(prefix)_scale *scale;
    uint8_t *out[3];
    uint32_t columns[2 * 64];
} $(prefix)_tile;

/* Adds `count` columns. */
$(prefix)_apart static void $(prefix)_pack($(prefix)_tile *tile, const int8_t *const from[3], int32_t count) {
    const int8_t *p = from[0] + count, *q = from[1] + count, *r = from[2] + count;
    uint32_t *column = tile->columns + 2 * tile->count, low = tile->sums[0], high = tile->sums[1];
    tile->count += count;
    int32_t i = -count;
#if $(prefix)_thumb_1
    __asm__ volatile(
        ".syntax unified\n"
        "mov ip, %[low]\n mov lr, %[high]\n"
        "1: ldrsb %[high], [%[r], %[i]]\n lsls %[high], #10\n"
        "ldrsb %[low], [%[q], %[i]]\n adds %[low], %[high]\n str %[low], [%[column], #4]\n add lr, %[low]\n"
        "lsls %[high], #11\n"
        "ldrsb %[low], [%[p], %[i]]\n adds %[low], %[high]\n str %[low], [%[column]]\n add ip, %[low]\n"
        "adds %[column], #8\n adds %[i], #1\n bne 1b\n"
        "mov %[low], ip\n mov %[high], lr\n"
        : [column] "+&l"(column), [i] "+&l"(i), [low] "+&l"(low), [high] "+&l"(high)
        : [p] "l"(p), [q] "l"(q), [r] "l"(r)
        : "ip", "lr", "cc", "memory");
#else
    for (; i < 0; i++) {
        low += *column++ = (uint32_t)p[i] + ((uint32_t)r[i] << 21);
        high += *column++ = (uint32_t)q[i] + ((uint32_t)r[i] << 10);
    }
#endif
    tile->sums[0] = low;
    tile->sums[1] = high;
}

/* Two columns in 22 bytes of code. */
#define $(prefix)_2_columns(at) \
    "ldm %[column]!, {r0-r3}\n" \
    "ldrb r4, [%[weight], #" #at "]\n muls r0, r4\n add ip, r0\n muls r1, r4\n add lr, r1\n" \
    "ldrb r4, [%[weight], #" #at " + 1]\n muls r2, r4\n add ip, r2\n muls r3, r4\n add lr, r3\n"
#define $(prefix)_8_columns(at) \
    $(prefix)_2_columns(at) $(prefix)_2_columns(at + 2) $(prefix)_2_columns(at + 4) $(prefix)_2_columns(at + 6)
#define $(prefix)_32_columns $(prefix)_8_columns(0) $(prefix)_8_columns(8) $(prefix)_8_columns(16) $(prefix)_8_columns(24)
]=],

    -- A routine that `adds` the totals of earlier chunks, and either `ends` with the bytes or stores the totals.
    tuned_multiply_text = [=[
$include(tuned_tile)
$(prefix)_apart static void $name($(prefix)_tile *tile) {
    const uint32_t first_low = 0xFFFFFu + (0xFFFFFu << 21) - 128 * tile->sums[0];
    const uint32_t first_high = 0xFFFFFu + (0xFFFFFu << 10) - 128 * tile->sums[1];
$if(adds)
    uint32_t *totals = tile->totals;
$end
$if(ends)
    const $(prefix)_scale *scale = tile->scale;
    const int32_t step = tile->scaling->step, min = tile->scaling->min, max = tile->scaling->max;
$end
#if $(prefix)_thumb_1
    /* Fewer than 64 columns enter the code part of the way in. An odd number is followed by one of zeros. */
    const uint32_t skipped = (uint32_t)(64 - tile->count) & ~1u, entry = 11 * skipped + (skipped >= 32 ? 2 : 0);
    uintptr_t weights = (uintptr_t)tile->weights - skipped % 32;
    if (tile->count & 1)
        tile->columns[2 * tile->count] = tile->columns[2 * tile->count + 1] = 0;
#else
    const uint8_t *weights = tile->weights;
#endif
    for (int32_t o = 0;;) {
        uint32_t low = first_low, high = first_high;
#if $(prefix)_thumb_1
        const uint32_t *column = tile->columns;
        uintptr_t weight = weights;
        register uint32_t r0 __asm__("r0") = low, r1 __asm__("r1") = high, r2 __asm__("r2") = entry;
        __asm__ volatile(
            ".syntax unified\n"
            "mov ip, r0\n mov lr, r1\n add pc, r2\n nop\n"
            $(prefix)_32_columns "adds %[weight], #32\n" $(prefix)_32_columns
            "mov r0, ip\n mov r1, lr\n"
            : [column] "+l"(column), [weight] "+l"(weight), "+l"(r0), "+l"(r1), "+l"(r2)
            :
            : "r3", "r4", "ip", "lr", "cc", "memory");
        low = r0;
        high = r1;
#else
        for (int32_t i = 0; i < tile->count; i++) {
            low += tile->columns[2 * i] * weights[i];
            high += tile->columns[2 * i + 1] * weights[i];
        }
#endif
        uint32_t p = low & 0x1FFFFF, q = (high - (low >> 21 << 10)) & 0x1FFFFF, r = (high - q) >> 10;
$if(ends)
        const uint32_t start = tile->starts[o];
$for(k, sum in enumerate(['p', 'q', 'r']))
        $sum += start$if(adds) + *totals++$end;
        $include(tuned_byte, byte = 'tile->out[' + text(k) + '][o]', distance = sum, scaling = 'tile->scaling',
          min = 'min', max = 'max')
$end
        scale += step;
$else
        *totals++ += p;
        *totals++ += q;
        *totals++ += r;
$end
        if (++o == tile->channels)
            return;
        weights += tile->depth;
    }
}
]=],
  },
}
