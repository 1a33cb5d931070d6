local npurules = require "npurules"

local KiB = 1024

describe("the shipped targets", function()
  for name, memory in pairs {
    ascend910 = { ub = 256 * KiB, l1 = 1024 * KiB, l0c = 256 * KiB, bt = 0, fix = 0 },
    ascend310p = { ub = 256 * KiB, l1 = 1024 * KiB, l0c = 256 * KiB, bt = 0, fix = 0 },
    ascend310b = { ub = 248 * KiB, l1 = 1024 * KiB, l0c = 128 * KiB, bt = KiB, fix_quant_pre = 2 * KiB },
    ascend910b = { ub = 192 * KiB, l1 = 512 * KiB, l0c = 128 * KiB, l0a_mx = 0 },
    ascend950 = { ub = 248 * KiB, l1 = 512 * KiB, l0c = 256 * KiB, l0a_mx = 2 * KiB, bt = 4 * KiB },
    kirin9030 = { ub = 128 * KiB, l0a = 32 * KiB, l0c = 64 * KiB },
  } do
    it(name .. " has its memories and no faults", function()
      assert.gives(npurules.open(name):target(), { memory = memory })
      assert.same({}, npurules.check(name))
    end)
  end

  it("pad tensors", function()
    assert.gives(npurules.open():tensor_size { dtype = "int4", shape = { 3, 3 } }, { bytes = 5, padded = 64 })
    assert.gives(npurules.open(nil, { set = { tensor_padding = 0 } }):tensor_size { dtype = "int8", shape = { 512 } },
      { padded = 512 })
  end)
end)
