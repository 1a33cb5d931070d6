-- The limits of DataCopy and of a kernel's stack, and words that several hazards share.
return {
  declare = {
    params = {
      max_copy_pieces = { min = 1, about = "Most pieces of one `DataCopy` or `DataCopyPad`." },
      max_copy_blocks = { min = 1, about = "Most blocks in a piece of a `DataCopy`, or between two." },
      kernel_stack_bytes = { min = 1, about = "The stack of a kernel on one core." },
      max_routine_inputs = { max = 4096, about = "`compile` copies a concat of more inputs by DMA." },
    },
  },
  params = {
    max_copy_pieces = 4095,
    max_copy_blocks = 65535,
    kernel_stack_bytes = 32 * KiB,
    max_routine_inputs = 48, -- As in CANN. It leaves most of the stack to the kernel around the routine.
  },
  templates = {
    misread_layout = "the variant $variant may misplace data in this layout",
    little_scratch = "the variant $variant needs more than $tmp_buffer_size bytes of scratch",
  },
}
