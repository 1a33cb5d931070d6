-- model.h: all that a runtime needs to know of the plan. It is C++ too.
return {
  formulas = {
    ["c_type(dtype)"] = [['float' if dtype == 'float32' else 'double' if dtype == 'float64'
      else dtype + '_t' if dtype in ['int8', 'uint8', 'int16', 'uint16', 'int32', 'uint32', 'int64', 'uint64']
      else '']],
  },
  templates = {
    end_macros = [[

/* $(quoted(name)) */
$if(placed)
#define $(prefix)_space_of_$(side)_$k ($space_index)
#define $(prefix)_offset_of_$(side)_$k $offset
$end
#define $(prefix)_size_of_$(side)_$k $size
#define $(prefix)_dtype_of_$(side)_$k $(quoted(dtype))
$if(c_type(dtype) != '')
#define $(prefix)_type_of_$(side)_$k $(c_type(dtype))
$end
#define $(prefix)_rank_of_$(side)_$k $rank
#define $(prefix)_shape_of_$(side)_$k {$(shape if rank > 0 else [1])}
$if(#scales == 1)
#define $(prefix)_scale_of_$(side)_$k $(single(scales[0]))f
#define $(prefix)_zero_point_of_$(side)_$k ($(zero_points[0]))
$end
]],
    model_header = [[
/* Written by npurules. */
#ifndef $(prefix)_h_included
#define $(prefix)_h_included

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define $(prefix)_space_count $(#spaces)
#define $(prefix)_input_count $(#inputs)
#define $(prefix)_output_count $(#outputs)
#define $(prefix)_op_count $(#ops)
$for(s in spaces)

#define $(prefix)_$(s.name)_space $(s.index)
#define $(prefix)_$(s.name)_size $(s.size)
#define $(prefix)_$(s.name)_alignment $(s.alignment)
$end
$for(k, x in enumerate(inputs))
$include(end_macros, x, side = 'input', k = k, placed = not fed)
$end
$for(k, y in enumerate(outputs))
$include(end_macros, y, side = 'output', k = k, placed = true)
$end

typedef struct $(prefix)_space {
    const char *name;
    size_t size, alignment; /* in bytes; its base address must be a multiple of the alignment */
} $(prefix)_space;

/* A tensor or a workspace. An absent operand has the name "", and neither it nor a workspace has a dtype. */
typedef struct $(prefix)_tensor {
    const char *name, *dtype, *layout;
    int space;           /* -1 if it has no address: it is absent, empty, or a constant that the rules do not place */
    size_t offset, size; /* in bytes; the size is that of the dense layout */
    int rank;
    const int64_t *shape;
} $(prefix)_tensor;

/* An attribute is a list of integers, which may be of one; or else it has a text: a word as it is, and the rest as
 * JSON, so that strtod reads a float. */
typedef struct $(prefix)_attribute {
    const char *name, *text;
    int count;
    const int64_t *integers;
} $(prefix)_attribute;

typedef struct $(prefix)_op {
    const char *name, *type, *domain;
    int calls_kernel; /* 0 if the op needs no work, or $(prefix)_run does it */
    int input_count, output_count, workspace_count, attribute_count;
    const $(prefix)_tensor *inputs, *outputs, *workspaces;
    const $(prefix)_attribute *attributes;
} $(prefix)_op;

/* After its last entry, each table has one with a null name. Ops are in the graph's order. */
extern const $(prefix)_space $(prefix)_spaces[$(prefix)_space_count + 1];
extern const $(prefix)_tensor $(prefix)_inputs[$(prefix)_input_count + 1];
extern const $(prefix)_tensor $(prefix)_outputs[$(prefix)_output_count + 1];
extern const $(prefix)_tensor $(prefix)_constants[];
extern const $(prefix)_op $(prefix)_ops[$(prefix)_op_count + 1];

/* The tensor's first byte, or NULL if it has no address. */
void *$(prefix)_address(void *const spaces[], const $(prefix)_tensor *tensor);

/* The first byte of an operand of an op that is left to `kernel`, or NULL. Its inputs come first, then its outputs and
 * its workspaces. A program that uses this in place of $(prefix)_ops links no names or shapes. */
void *$(prefix)_operand(void *const spaces[], int op, int position);
$if(has_calls)
$include(calls_declarations)
$end
$if(not needs_calls)

/* Runs the graph in the spaces with these base addresses. It carries out the ops that only move data, and has `kernel`
 * carry out $(prefix)_ops[op] for each of the others. It keeps no state, and zeroes nothing beforehand. */
void $(prefix)_run(void *const spaces[], void (*kernel)(void *user, int op), void *user);
$end
$if(holds_constants)

/* The contents of the space of constants. It can be passed as that space, since nothing writes there. */
extern const unsigned char $(prefix)_constants_data[$(prefix)_constants_size];
$end
$if(stands_alone and fed)

/* Runs the whole network. The arena has $(prefix)_arena_size bytes, at a multiple of $(prefix)_arena_alignment, and
 * may hold anything. No byte of an input is asked for twice, and each image is asked for from top to bottom. */
void $(prefix)_invoke_fed(void *arena, void (*feed)(void *user, int input, size_t offset, size_t size, void *to),
                      void *user);
$elseif(stands_alone)

/* Runs the whole network. The arena has $(prefix)_arena_size bytes, at a multiple of $(prefix)_arena_alignment.
 * Store the inputs at their offsets first; its other bytes may hold anything. */
void $(prefix)_invoke(void *arena);
$end

#ifdef __cplusplus
}
#endif

#endif
]],
  },
}
