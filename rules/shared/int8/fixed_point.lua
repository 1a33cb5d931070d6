-- TFLite Micro's arithmetic on 32-bit fractions. Its steps and constants decide the last bit, not the true functions.
return {
  formulas = {
    ["clamp(value, low, high)"] = "min(max(value, low), high)",
    ["wrapped32(value)"] = "((value + (1 << 31)) & 0xFFFFFFFF) - (1 << 31)",
    ["saturated_shift(value, bits)"] = "clamp(value << bits, -0x80000000, 0x7FFFFFFF)",
    -- a * b / 2^31, with halves upward.
    ["high_product(a, b)"] = "min((a * b + (1 << 30)) >> 31, 0x7FFFFFFF)",
    -- value / 2^bits, with halves away from zero.
    ["rounded_shift(value, bits)"] =
      "value if bits == 0 else (value + (1 << (bits - 1)) - (1 if value < 0 else 0)) >> bits",
    -- value * multiplier * 2^(shift - 31), rounded twice.
    ["rescaled(value, multiplier, shift)"] =
      "rounded_shift(high_product(wrapped32(value << max(shift, 0)), multiplier), max(-shift, 0))",

    -- e^x for x <= 0, where x has so many whole bits and the result has none. A series about -1/8 covers a quarter, and
    -- each bit of the number of further quarters brings in its factor: e^-1/4, e^-1/2, and so on.
    ["fixed_exp(x, bits)"] = [[0x7FFFFFFF if x == 0 else let(
      t = (x % (1 << (29 - bits)) << bits) - (1 << 28),
      square = high_product(t, t),
      higher = high_product(rounded_shift(high_product(square, square), 2) + high_product(square, t), 715827883),
      series = 1895147668 + high_product(1895147668, t + rounded_shift(square + higher, 1)),
      quarters = (-x - 1) >> (29 - bits),
      factors = [1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242],
      fold(high_product(y, factor) for bit, factor in enumerate(factors) if (quarters >> bit) % 2 == 1, y = series))]],
    -- 2 / (1 + a) for a from 0 to 1, with 2 whole bits, by three of Newton's steps.
    ["fixed_reciprocal(a)"] = [[let(half = (a + (1 << 31)) >> 1,
      fold(x + saturated_shift(high_product(x, (1 << 29) - high_product(half, x)), 2) for step in range(3),
        x = 1515870810 + high_product(half, -1010580540)))]],
    -- Of a number with 4 whole bits.
    ["fixed_logistic(a)"] = [[let(above = saturated_shift(fixed_reciprocal(fixed_exp(-abs(a), 4)), 1),
      1 << 30 if a == 0 else above if a > 0 else 0x7FFFFFFF - above)]],
    ["fixed_tanh(a)"] = "clamp(a, -1, 1) * saturated_shift(fixed_reciprocal(fixed_exp(-abs(a), 5)) - (1 << 29), 2)",
  },
}
