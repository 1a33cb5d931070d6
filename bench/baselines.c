#include "baselines.h"

size_t baseline_split(const npr_block *blocks, size_t count, int64_t split_size, int64_t reuse_end,
                      npr_segment *segments) {
    size_t made = 0;
    int64_t start = 0;
    int64_t previous = 0;
    bool open = false;
    bool fixed = false;
    for (size_t i = 0; i < count; i++) {
        npr_block block = blocks[i];
        if (block.memory != NPR_MEMORY_HBM || (block.flags & (NPR_BLOCK_CHILD | NPR_BLOCK_ZERO_COPY)))
            continue;
        if (block.offset < previous)
            return 0;
        previous = block.offset;
        bool first = block.flags & NPR_BLOCK_FIRST_CONTINUOUS;
        if (!open && (first || block.offset - start >= split_size)) {
            if (block.offset > start)
                segments[made++] = (npr_segment){start, block.offset - start, fixed};
            start = block.offset;
            fixed = false;
        }
        fixed |= block.flags & NPR_BLOCK_FIXED_ADDR;
        open = (open || first) && !(block.flags & NPR_BLOCK_LAST_CONTINUOUS);
    }
    segments[made++] = (npr_segment){start, reuse_end - start, fixed};
    return made;
}

bool baseline_overlap(const int64_t *offsets, const int64_t *shapes, size_t count) {
    for (size_t a = 2; a < 2 * count; a += 2)
        for (size_t b = 0; b < a; b += 2)
            if (offsets[a] < offsets[b] + shapes[b] && offsets[b] < offsets[a] + shapes[a] &&
                offsets[a + 1] < offsets[b + 1] + shapes[b + 1] && offsets[b + 1] < offsets[a + 1] + shapes[a + 1])
                return true;
    return false;
}
