-- Run with: npurules test --target comet.lua --min-coverage 100 comet_spec.lua
local comet = require("npurules").open()

local function concat_of(first, second)
  return comet:concat {
    dtype = "float16",
    inputs = { { shape = { 8, first } }, { shape = { 8, second } } },
    output = { shape = { 8, first + second } },
  }
end

describe("comet", function()
  it("has its own memories", function()
    assert.gives(comet:target(), { memory = { ub = 524288, sram = 8388608, l0a_mx = 0 } })
  end)

  it("ends a segment after a group", function()
    local result = comet:split {
      dynamic_parent = true,
      blocks = { { offset = 0, first_continuous = true }, { offset = 512, last_continuous = true }, { offset = 1024 } },
      reuse_end = 4096,
    }
    assert.fired(result, "split_cut", "group_end")
    assert.gives(result, { segments = { { offset = 0, size = 1024 }, { offset = 1024, size = 3072 } } })
  end)

  it("hands a kernel a window of sram", function()
    assert.gives(comet:args { format = "{sram0}{i0}", inputs = { 64 } }, { format = "{sram0*}{i0*}", size = 24 })
    assert.gives(
      comet:memcheck { tiling_size = 8, format = "{sram0}{i0}", inputs = { 64 } },
      { sizes = { 8388608, 64 } }
    )
  end)

  it("joins two short rows in one instruction", function()
    local result = concat_of(3, 32)
    assert.gives(result, { variant = "pair", tmp_buffer_size = 0 })
    assert.emits(result, "ConcatPair<half>(y, x0, 3, x1, 32, 8);")
  end)

  it("leaves longer rows to its parent's routines", function()
    assert.fired(concat_of(3, 33), "concat_variant", "apart")
  end)
end)
