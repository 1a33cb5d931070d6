/* The op regions. */
#include "core/checked.h"
#include "tiling/boxes.h"
#include "json/record.h"

#include <string.h>

typedef struct {
    npr_items offset, shape;
} box_row;

NPR_RECORD(box, box_row) = {FIELD(box_row, offset, integer, "Its first element along each axis.", LIST, REQUIRED),
                            FIELD(box_row, shape, natural, "Its elements along each axis.", LIST, REQUIRED),
                            {0}};

NPR_RECORD(regions_request, npr_items) = {OP(regions), WHOLE("regions", box, "Boxes of one rank.", LIST), {0}};

typedef struct {
    bool continuous, overlapping;
    npr_items volumes;
} cover_row;

NPR_RECORD(regions_result,
           cover_row) = {FIELD(cover_row, continuous, boolean, "Whether together they tile one box.", REQUIRED),
                         FIELD(cover_row, volumes, natural, "The elements of each.", LIST, REQUIRED),
                         FIELD(cover_row, overlapping, boolean, "Whether any two share an element.", REQUIRED),
                         {0}};

static void copy_axes(npr_node node, npr_items axes, size_t rank, int64_t *to) {
    if (axes.count != rank)
        npr_refuse(node, NPR_BAD_INPUT, "has %zu axes, but regions[0].offset has %zu", axes.count, rank);
    memcpy(to, axes.items, rank * sizeof *to);
}

static void run_regions(npr_node node, void *request, void *result) {
    const box_row *boxes = ((npr_items *)request)->items;
    size_t count = ((npr_items *)request)->count;
    size_t rank = count ? boxes[0].offset.count : 0;
    npr_limit(node.call, rank, NPR_MAX_RANK, "axes");
    int64_t *offsets = npr_take(node.call, count, rank * sizeof *offsets);
    int64_t *shapes = npr_take(node.call, count, rank * sizeof *shapes);
    npr_node list = npr_member(&node, "regions");
    for (size_t i = 0; i < count; i++) {
        npr_node box = npr_item(&list, i);
        copy_axes(npr_member(&box, "offset"), boxes[i].offset, rank, offsets + i * rank);
        copy_axes(npr_member(&box, "shape"), boxes[i].shape, rank, shapes + i * rank);
    }
    npr_regions_request asked = {.offsets = offsets, .shapes = shapes, .rank = rank, .region_count = count};
    npr_regions_result cover = npr_run_regions(node.call, &asked);
    *(cover_row *)result = (cover_row){
        .continuous = cover.continuous, .overlapping = cover.overlapping, .volumes = {cover.volumes, count}};
}

NPR_OPERATION(regions);
