/* Runs the graph beside this file, whose one op is the README's Mirror. */
#include "model.h"

#include <stdio.h>
#include <string.h>

int main(void) {
    static _Alignas(model_arena_alignment) char arena[model_arena_size];
    void *spaces[model_space_count] = {arena};
    memcpy(model_address(spaces, &model_inputs[0]), "stresseddrawer  ", model_size_of_input_0);
    model_run(spaces, NULL, NULL);
    const char *rows = model_address(spaces, &model_outputs[0]);
    printf("%.8s%.8s\n", rows, rows + 8);
    return 0;
}
