-- The variants that make `portable` fast on a 32-bit core without vectors. docs/cortex-m0.md describes them.
return {
  include = {
    "thumb", "scales", "tiles", "convolutions", "connected", "depthwise", "elementwise", "floats", "pools", "resizes",
    "softmax",
  },
}
