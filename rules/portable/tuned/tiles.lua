-- Products of a matrix of weights with three pixels at once, in two multiplications for each weight.
--
-- The inputs p, q and r that meet one weight become a column of two words, p + (r << 21) and q + (r << 10). Over 64
-- columns each pixel's sum fits 21 bits. The low word then holds p's sum and 11 bits of r's; without those, the high
-- word holds q's sum and the rest of r's. Weights are stored with 128 added, since Thumb-1 has no signed load with a
-- constant offset. The total of the columns takes that away again.
return {
  formulas = {
    -- Each chunk adds this to a sum, so that none is negative.
    ["tuned_lift(depth)"] = "align(depth, 64) / 64 * 0xFFFFF",
    -- A routine that `adds` the totals of earlier chunks, and either `ends` with the bytes or stores the totals.
    ["tuned_tile_routine(adds, ends)"] = [[let(
      name = prefix + ('_finish_tile' + ('_totals' if adds else '') + tuned_sign_name if ends else '_add_tile'),
      stored = helper(include(tuned_tile_routine_text, name = name, adds = adds, ends = ends)),
      name)]],
  },
  templates = {
    tuned_chunk = "$(helper(include(tuned_chunk_text)))",
    tuned_chunk_text = [=[
$include(tuned_thumb)
/* Up to 64 columns. The assembly counts on the order of the fields. */
typedef struct $(prefix)_chunk {
    int32_t count;
    uint32_t low, high;   /* the total of the columns; once closed, what each channel's words start from */
    uint32_t entry, lead; /* the bytes of assembly that it skips, and the weights that those would have read */
    uint32_t columns[2 * 64];
} $(prefix)_chunk;

/* Adds `count` columns. */
#if $(prefix)_thumb_1
$(prefix)_assembly static void $(prefix)_pack($(prefix)_chunk *chunk $(prefix)_in_register,
        const int8_t *const from[3] $(prefix)_in_register, int32_t count $(prefix)_in_register) {
    __asm__(
        ".syntax unified\n push {r0, r4-r7, lr}\n"
        /* r2 counts up to 0 from the ends of the three pixels, and r1 is the column. ip and lr have the total. */
        "ldm r1!, {r3-r5}\n adds r3, r2\n adds r4, r2\n adds r5, r2\n"
        "ldr r1, [r0]\n adds r6, r1, r2\n stm r0!, {r6}\n rsbs r2, r2, #0\n"
        "ldm r0!, {r6, r7}\n mov ip, r6\n mov lr, r7\n lsls r1, #3\n adds r1, r0\n adds r1, #8\n"
        "1: ldrsb r0, [r5, r2]\n"
        "lsls r0, #10\n ldrsb r7, [r4, r2]\n adds r7, r0\n add lr, r7\n"
        "lsls r0, #11\n ldrsb r6, [r3, r2]\n adds r6, r0\n add ip, r6\n"
        "stm r1!, {r6, r7}\n adds r2, #1\n bne 1b\n"
        "ldr r0, [sp]\n mov r6, ip\n str r6, [r0, #4]\n mov r7, lr\n str r7, [r0, #8]\n"
        "pop {r0, r4-r7, pc}\n");
}
#else
static void $(prefix)_pack($(prefix)_chunk *chunk, const int8_t *const from[3], int32_t count) {
    const int8_t *p = from[0], *q = from[1], *r = from[2];
    uint32_t *column = chunk->columns + 2 * chunk->count, low = chunk->low, high = chunk->high;
    for (int32_t i = 0; i < count; i++) {
        low += *column++ = (uint32_t)p[i] + ((uint32_t)r[i] << 21);
        high += *column++ = (uint32_t)q[i] + ((uint32_t)r[i] << 10);
    }
    chunk->count += count;
    chunk->low = low;
    chunk->high = high;
}
#endif

/* Makes it ready to be weighed. For a single pixel, only the low word will be right. */
static void $(prefix)_close($(prefix)_chunk *chunk, int is_single) {
    const uint32_t skipped = (uint32_t)(64 - chunk->count) & ~1u;
    chunk->low = 0xFFFFFu + (0xFFFFFu << 21) - 128 * chunk->low;
    chunk->high = 0xFFFFFu + (0xFFFFFu << 10) - 128 * chunk->high;
    chunk->entry = (is_single ? 7 * skipped : 452 + 11 * skipped) + skipped / 32 * 2;
    chunk->lead = skipped % 32;
    if (chunk->count & 1)
        chunk->columns[2 * chunk->count] = chunk->columns[2 * chunk->count + 1] = 0;
}

/* One channel's low and high words. */
#if $(prefix)_thumb_1
/* Two columns take 14 bytes of code for a single pixel, and 22 for three. */
#define $(prefix)_each_2_columns(code) \
    ".irp i, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30\n ldm r0!, {r2-r5}\n" code ".endr\n"
#define $(prefix)_64_columns(code) $(prefix)_each_2_columns(code) "adds r1, #32\n" $(prefix)_each_2_columns(code)
$(prefix)_assembly static uint64_t $(prefix)_weigh(const $(prefix)_chunk *chunk $(prefix)_in_register,
        const uint8_t *weights $(prefix)_in_register) {
    __asm__(
        ".syntax unified\n push {r4-r6, lr}\n"
        "ldm r0!, {r2-r6}\n mov ip, r3\n mov lr, r4\n subs r1, r6\n add pc, r5\n nop\n"
        $(prefix)_64_columns("ldrb r6, [r1, #\\i]\n muls r2, r6\n add ip, r2\n"
                         "ldrb r6, [r1, #\\i + 1]\n muls r4, r6\n add ip, r4\n")
        "b.n 1f\n"
        $(prefix)_64_columns("ldrb r6, [r1, #\\i]\n muls r2, r6\n add ip, r2\n muls r3, r6\n add lr, r3\n"
                         "ldrb r6, [r1, #\\i + 1]\n muls r4, r6\n add ip, r4\n muls r5, r6\n add lr, r5\n")
        "1: mov r0, ip\n mov r1, lr\n pop {r4-r6, pc}\n");
}
#else
static inline uint64_t $(prefix)_weigh(const $(prefix)_chunk *chunk, const uint8_t *weights) {
    uint32_t low = chunk->low, high = chunk->high;
    for (int32_t i = 0; i < chunk->count; i += 2) {
        low += chunk->columns[2 * i] * weights[i] + chunk->columns[2 * i + 2] * weights[i + 1];
        high += chunk->columns[2 * i + 1] * weights[i] + chunk->columns[2 * i + 3] * weights[i + 1];
    }
    return (uint64_t)high << 32 | low;
}
#endif
]=],

    tuned_tile = "$(helper(include(tuned_tile_text)))",
    tuned_tile_text = [=[
$include(tuned_scaling)
$include(tuned_chunk)
/* A chunk of three pixels, and the channels that it is to be weighed for. */
typedef struct $(prefix)_tile {
    const uint8_t *weights; /* for the first channel and column; the next channel's are `depth` further */
    int32_t channels, depth;
    const uint32_t *starts;
    uint32_t *totals; /* three for each channel, over the chunks before this one */
    const $(prefix)_scaling *scaling;
    const $(prefix)_scale *scale;
    uint8_t *out[3];
    $(prefix)_chunk chunk;
} $(prefix)_tile;
]=],
    tuned_tile_routine_text = [=[
$include(tuned_tile)
$(prefix)_apart static void $name($(prefix)_tile *tile) {
    const uint8_t *weights = tile->weights;
$if(adds)
    uint32_t *totals = tile->totals;
$end
$if(ends)
    const $(prefix)_scale *scale = tile->scale;
    const int32_t step = tile->scaling->step, min = tile->scaling->min, max = tile->scaling->max;
    const uint32_t *starts = tile->starts;
$end
    for (int32_t o = 0;; weights += tile->depth) {
        const uint64_t words = $(prefix)_weigh(&tile->chunk, weights);
        const uint32_t low = (uint32_t)words, high = (uint32_t)(words >> 32);
        uint32_t p = low & 0x1FFFFF, q = (high - (low >> 21 << 10)) & 0x1FFFFF, r = (high - q) >> 10;
$if(ends)
        const uint32_t start = starts[o];
$for(sum in ['p', 'q', 'r'])
        $sum += start$if(adds) + *totals++$end;
$end
        /* A single pixel has only p, which is therefore written last. */
$for(k, sum in zip([2, 1, 0], ['r', 'q', 'p']))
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
    }
}
]=],
  },
}
