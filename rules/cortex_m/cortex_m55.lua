-- What Helium adds to the Cortex-M4: vectors of 16 bytes. docs/cortex-m55.md describes the kernels.
return {
  about = "Arm Cortex-M55, M52 and M85: Armv8.1-M with Helium",
  extends = "cortex_m4",
  params = {
    test_compiler = "arm-none-eabi-gcc -O2 -mthumb -mcpu=cortex-m55 -mfloat-abi=hard",
    test_board = "-nostartfiles -L {board} -T mps3.ld {board}/cortex_m.c",
    test_runner = "qemu-system-arm -M mps3-an547 -nodefaults -display none -semihosting -icount shift=0 -kernel",
  },
  include = {
    "helium/basics", "helium/sums", "helium/dots", "helium/strips", "helium/convolution", "helium/transposed",
    "helium/depthwise", "helium/lanes", "helium/depthwise_lanes", "helium/pairwise", "helium/mapping", "helium/pools",
    "helium/means", "helium/softmax", "helium/resizes", "helium/moves",
  },
  decisions = {
    kernel_variant = {
      rule "mve_strip" {
        first = true, when = "mve_takes_dots", use = "mve_strip_dots", scratch = "mve_strip_size(mve_column_bytes)",
      },
      rule "mve_direct" { before = "mve_strip", when = "mve_takes_dots and mve_in_row", use = "mve_direct_dots" },
      rule "mve_depthwise" {
        after = "mve_strip", when = "type == 'DEPTHWISE_CONV_2D' and mve_weaves",
        use = "mve_depthwise", scratch = "mve_woven_bytes",
      },
      rule "tuned_depthwise" { remove = true },
      rule "mve_depthwise_lanes" {
        after = "mve_depthwise", when = "type == 'DEPTHWISE_CONV_2D'", use = "mve_depthwise_lanes",
      },
      rule "mve_transposed" {
        first = true, when = "mve_transposed", use = "mve_transposed_dots",
        scratch = "mve_strip_size(mve_column_bytes)",
      },

      rule "mve_global_pool" {
        first = true, when = "(global_pool or spatial_mean) and mve_terms < 4 * MiB", use = "mve_global_pool",
        scratch = "align(in_channels, 16) if mve_takes_maximum else 4 * align(in_channels, 8)",
      },
      rule "mve_pool" {
        after = "mve_global_pool", use = "mve_pool",
        when = "is_pool and not global_pool and (mve_takes_maximum or kernel_width <= 256 and mve_pool_taps <= 2048)",
      },
      rule "mve_mean" { after = "mve_pool", when = "type == 'MEAN' and not spatial_mean", use = "mve_mean" },
      rule "mve_mean_across" {
        before = "mve_mean", when = "type == 'MEAN' and not spatial_mean and mve_mean_inner == 1",
        use = "mve_mean_across",
      },

      rule "mve_pairwise" { first = true, when = "is_pairwise", use = "mve_pairwise" },
      rule "dsp_lookup" { remove = true },
      rule "mve_lookup" { first = true, when = "is_lookup", use = "mve_lookup" },
      rule "tuned_quantize" { remove = true },
      rule "mve_quantize" { first = true, when = "type == 'QUANTIZE' and not is_lookup", use = "mve_quantize" },
      rule "mve_dequantize" { first = true, when = "type == 'DEQUANTIZE'", use = "mve_dequantize" },

      rule "tuned_softmax" { remove = true },
      rule "mve_softmax" { first = true, when = "type == 'SOFTMAX'", use = "mve_softmax" },
      rule "mve_softmax_across" {
        before = "mve_softmax", when = "type == 'SOFTMAX' and out_channels <= 8 and pixel_count > 1",
        use = "mve_softmax_across",
      },

      rule "tuned_nearest" { remove = true },
      rule "mve_nearest" { first = true, when = "type == 'RESIZE_NEAREST_NEIGHBOR'", use = "mve_nearest" },
      rule "mve_nearest_bytes" {
        before = "mve_nearest", use = "mve_nearest_bytes",
        when = "type == 'RESIZE_NEAREST_NEIGHBOR' and in_channels <= 3 and max(in_width, out_width) <= 512",
      },
      rule "tuned_bilinear" { remove = true },
      rule "mve_bilinear" { first = true, when = "type == 'RESIZE_BILINEAR'", use = "mve_bilinear" },
      rule "mve_bilinear_bytes" {
        before = "mve_bilinear", use = "mve_bilinear_bytes",
        when = "type == 'RESIZE_BILINEAR' and in_channels <= 3 and max(in_width, out_width) * in_channels <= 1024",
      },
    },
  },
}
