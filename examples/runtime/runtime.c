/* A whole runtime for the portable target, with four naive float32 kernels. All that it knows comes from model.h.
 *
 *     runtime constants.bin input.bin expected.bin
 */
#include "model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *spaces[model_space_count];

static void require(int holds, const char *subject, const char *problem) {
    if (!holds) {
        fprintf(stderr, "runtime: %s: %s\n", subject, problem);
        exit(1);
    }
}

static float *floats(const model_tensor *tensor) {
    require(strcmp(tensor->dtype, "float32") == 0, tensor->name, "it is not float32");
    return model_address(spaces, tensor);
}

static const model_attribute *attribute(const model_op *op, const char *name) {
    for (int k = 0; k < op->attribute_count; k++)
        if (strcmp(op->attributes[k].name, name) == 0)
            return &op->attributes[k];
    return NULL;
}

static int64_t integer(const model_op *op, const char *name, int position, int64_t otherwise) {
    const model_attribute *found = attribute(op, name);
    return found && position < found->count ? found->integers[position] : otherwise;
}

/* One output of a convolution, whose window has its corner at (top, left). */
static float window(const float *x, const int64_t *image, const float *w, const int64_t *filter, int64_t top,
                    int64_t left) {
    float sum = 0;
    for (int64_t c = 0; c < filter[1]; c++)
        for (int64_t i = top; i < top + filter[2]; i++)
            for (int64_t j = left; j < left + filter[3]; j++, w++)
                if (i >= 0 && i < image[2] && j >= 0 && j < image[3])
                    sum += *w * x[(c * image[2] + i) * image[3] + j];
    return sum;
}

static void conv(const model_op *op) {
    const int64_t *image = op->inputs[0].shape;
    const int64_t *filter = op->inputs[1].shape;
    const int64_t *result = op->outputs[0].shape;
    require(op->input_count == 3 && op->inputs[0].rank == 4 && image[0] == 1 && image[1] == filter[1] &&
                !attribute(op, "dilations") && !attribute(op, "auto_pad"),
            op->name, "only a plain Conv of one image, with a bias, is written");
    const float *x = floats(&op->inputs[0]);
    const float *w = floats(&op->inputs[1]);
    const float *bias = floats(&op->inputs[2]);
    float *y = floats(&op->outputs[0]);
    for (int64_t c = 0; c < result[1]; c++, w += filter[1] * filter[2] * filter[3])
        for (int64_t i = 0; i < result[2]; i++)
            for (int64_t j = 0; j < result[3]; j++)
                *y++ =
                    bias[c] + window(x, image, w, filter, i * integer(op, "strides", 0, 1) - integer(op, "pads", 0, 0),
                                     j * integer(op, "strides", 1, 1) - integer(op, "pads", 1, 0));
}

/* Its output may lie on its input. */
static void relu(const model_op *op) {
    const float *x = floats(&op->inputs[0]);
    float *y = floats(&op->outputs[0]);
    for (size_t k = 0; k < op->outputs[0].size / sizeof *y; k++)
        y[k] = fmaxf(x[k], 0);
}

static void gemm(const model_op *op) {
    require(op->input_count == 2 && !integer(op, "transA", 0, 0) && integer(op, "transB", 0, 0), op->name,
            "only a Gemm with transB and no bias is written");
    const float *x = floats(&op->inputs[0]);
    const float *w = floats(&op->inputs[1]);
    float *y = floats(&op->outputs[0]);
    float alpha = attribute(op, "alpha") ? strtof(attribute(op, "alpha")->text, NULL) : 1;
    int64_t depth = op->inputs[0].shape[1];
    for (int64_t i = 0; i < op->outputs[0].shape[0]; i++)
        for (int64_t j = 0; j < op->outputs[0].shape[1]; j++) {
            float sum = 0;
            for (int64_t k = 0; k < depth; k++)
                sum += x[i * depth + k] * w[j * depth + k];
            *y++ = alpha * sum;
        }
}

static void softmax(const model_op *op) {
    require(op->inputs[0].rank == 2 && op->inputs[0].shape[0] == 1 && integer(op, "axis", 0, -1) % 2 != 0, op->name,
            "only the Softmax of one row is written");
    const float *x = floats(&op->inputs[0]);
    float *y = floats(&op->outputs[0]);
    int64_t count = op->inputs[0].shape[1];
    float most = -INFINITY;
    float sum = 0;
    for (int64_t k = 0; k < count; k++)
        most = fmaxf(most, x[k]);
    for (int64_t k = 0; k < count; k++)
        sum += y[k] = expf(x[k] - most);
    for (int64_t k = 0; k < count; k++)
        y[k] /= sum;
}

static void kernel(void *calls, int index) {
    static const struct {
        const char *type;
        void (*run)(const model_op *op);
    } kernels[] = {{"Conv", conv}, {"Relu", relu}, {"Gemm", gemm}, {"Softmax", softmax}, {NULL, NULL}};
    const model_op *op = &model_ops[index];
    int k = 0;
    while (kernels[k].type && strcmp(kernels[k].type, op->type) != 0)
        k++;
    require(kernels[k].type && !op->domain[0], op->type, "there is no such kernel");
    kernels[k].run(op);
    ++*(int *)calls;
}

static void load(const char *path, void *bytes, size_t size) {
    FILE *file = fopen(path, "rb");
    require(file != NULL, path, "cannot open it");
    require(fread(bytes, 1, size, file) == size && fgetc(file) == EOF, path, "its size is not the model's");
    fclose(file);
}

int main(int argc, char **argv) {
    require(argc == 4, "usage", "runtime constants.bin input.bin expected.bin");
    static float expected[model_size_of_output_0 / sizeof(float)];
    static void *blocks[model_space_count];
    for (int s = 0; s < model_space_count; s++) {
        size_t alignment = model_spaces[s].alignment;
        blocks[s] = malloc(model_spaces[s].size + alignment);
        require(blocks[s] != NULL, model_spaces[s].name, "out of memory");
        spaces[s] = (char *)blocks[s] + (alignment - (uintptr_t)blocks[s] % alignment);
    }
    load(argv[1], spaces[model_constants_space], model_constants_size);
    load(argv[2], floats(&model_inputs[0]), model_inputs[0].size);
    load(argv[3], expected, sizeof expected);

    int calls = 0;
    model_run(spaces, kernel, &calls);

    const float *found = floats(&model_outputs[0]);
    for (size_t k = 0; k < sizeof expected / sizeof *expected; k++)
        require(fabsf(found[k] - expected[k]) <= 1e-4F * fabsf(expected[k]), model_outputs[0].name,
                "it differs from the reference");
    printf("%d of %d ops ran as kernels, and \"%s\" agrees with the reference\n", calls, model_op_count,
           model_outputs[0].name);
    for (int s = 0; s < model_space_count; s++)
        free(blocks[s]);
    return 0;
}
