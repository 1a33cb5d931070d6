local npurules = require "npurules"
local engine = npurules.open "ascend950"

local MiB = 1 << 20

local function spans(result)
  local list = {}
  for i, segment in ipairs(result.segments) do
    list[i] = { segment.offset, segment.size, segment.fixed_addr or nil }
  end
  return list
end

describe("split", function()
  it("cuts at the threshold and before a group, but never inside one", function()
    local result = engine:split {
      split_size = 200, reuse_end = 700, atomic_end = 720, io_end = 720,
      blocks = {
        { offset = 0 }, { offset = 120, fixed_addr = true }, { offset = 240 },
        { offset = 250, first_continuous = true },
        { offset = 500, last_continuous = true }, { offset = 600 },
      },
    }
    assert.same({ { 0, 240, true }, { 240, 10 }, { 250, 350 }, { 600, 100 }, { 700, 20 }, { 720, 0 } }, spans(result))
    assert.fired(result, "split_cut", "inside_group")
  end)

  it("gives each block of a static graph its own segment", function()
    local result = engine:split { blocks = { { offset = 0 }, { offset = 512 } }, reuse_end = 1024 }
    assert.same({ { 0, 512 }, { 512, 512 } }, spans(result))
    assert.fired(result, "split_size", "static")
  end)

  it("seeks 200 MiB under a dynamic parent", function()
    local blocks = { { offset = 0 }, { offset = 200 * MiB - 512 }, { offset = 200 * MiB } }
    local result = engine:split { dynamic_parent = true, blocks = blocks, reuse_end = 300 * MiB }
    assert.same({ { 0, 200 * MiB }, { 200 * MiB, 100 * MiB } }, spans(result))
  end)

  it("ignores blocks that do not count, flags and all", function()
    for _, block in ipairs { { memory = "ddr" }, { child = true }, { zero_copy = true } } do
      block.offset, block.fixed_addr = 512, true
      assert.same({ { 0, 1024 } }, spans(engine:split { blocks = { { offset = 0 }, block }, reuse_end = 1024 }))
    end
  end)

  it("lets an unclosed group take in the rest", function()
    local blocks = { { offset = 0, first_continuous = true }, { offset = 512 }, { offset = 1024 } }
    assert.same({ { 0, 2048 } }, spans(engine:split { blocks = blocks, reuse_end = 2048 }))
  end)

  it("merges a small arena, all but its I/O region", function()
    local blocks = { { offset = 0 }, { offset = 512, first_continuous = true, fixed_addr = true } }
    local result = engine:split { dynamic_parent = true, blocks = blocks, reuse_end = 1024, atomic_end = 1536,
      io_end = 2048 }
    assert.same({ { 0, 1536, true }, { 1536, 512 } }, spans(result))
  end)

  it("refuses unsorted blocks, and ends below them", function()
    assert.refused(engine:split { blocks = { { offset = 512 }, { offset = 0 } }, reuse_end = 1024 }, "blocks[1].offset")
    assert.refused(engine:split { blocks = { { offset = 512 } }, reuse_end = 511 }, "reuse_end")
  end)
end)

describe("pool", function()
  local buffers = { { hex = "616200" }, { text = "ab" }, { hex = "00", ["repeat"] = 4 }, { hex = "00000000" } }

  it("shares equal content, and gives it back", function()
    local result = engine:pool { buffers = buffers }
    assert.gives(result, { ids = { 0, 0, 1, 1 }, count = 2, size = 47 })
    assert.gives(engine:unpool { bytes = result.bytes }, { buffers = { "616200", "00000000" } })
  end)

  it("shares nothing from the limit up", function()
    local strict = npurules.open("ascend950", { set = { pool_dedup_limit = 4 } })
    assert.gives(strict:pool { buffers = buffers }, { ids = { 0, 0, 1, 2 } })
  end)
end)
