local npurules = require "npurules"
local engine = npurules.open "ascend950"
local sequential = npurules.open("ascend950", { set = { memcheck_lookup = "sequential" } })

local list = { kind = "dynamic", tensors = { { size = 10, shape = { 3, 2 } }, { size = 20, unknown_rank = true } } }
local absent = { kind = "optional" }

local function sizes_of(format)
  local sizes = {}
  for i, arg in ipairs(engine:args { format = format, inputs = { 8, list, absent }, outputs = { 8 } }.args) do
    sizes[i] = arg.size
  end
  return sizes
end

describe("args", function()
  it("reads an unbound format literally", function()
    assert.gives(engine:args { format = "{i007}{o1*}{i*}{t_ffts}{event_addr}{#.32b42}{hi.hcom0}" }, {
      format = "{i7}{o1*}{i*}{t_ffts.tail}{event_addr0*}{#.32b42}{hi.hcom0*}",
    })
  end)

  it("folds only lists and descriptors", function()
    local result = engine:args { format = "{i*}{i_desc0}{i1*}", inputs = { 8, list } }
    assert.gives(result, { format = "{i0*}{i1}{i_desc0}{i1*}" })
  end)

  it("reserves room by kind", function()
    assert.same({ 8, 24, 16, 8 }, sizes_of "{i0}{i1}{i1*}{i2}")
    assert.same({ 16 + 8 * (2 + 2) + 8 * (2 + 25), 16, 8 }, sizes_of "{i_desc1}{i_desc0}{o_desc0*}")
    assert.same({ 128, 8, 4, 8, 4 }, sizes_of "{ws*}{ws3}{.32b}{#1}{#.32b1}")
  end)

  it("blames the column of the first bad item", function()
    assert.refused(engine:args { format = "{i0}{i0x1}" }, "column 5")
    assert.refused(engine:args { format = "{i0} {o0}" }, "column 5")
    assert.refused(engine:args { format = "{t}{i9}{junk}", inputs = { 8 } }, "column 4")
    assert.refused(engine:args { format = "{#18446744073709551616}" }, "too large")
    assert.refused(engine:args { format = "{i_dsec0}" }, 'did you mean "i_desc"')
  end)
end)

describe("memcheck", function()
  local function check(with, format, inputs, outputs)
    return with:memcheck {
      tiling_size = 8,
      format = format,
      inputs = inputs,
      outputs = outputs,
      sub_ops = { { id = 1, inputs = { 9 } } },
    }
  end

  it("writes padding, sizes and its own offset", function()
    local result = engine:memcheck { tiling_size = 6, format = "{i0}{ws*}{t}", inputs = { 64 }, workspaces = { 512 } }
    assert.gives(result, { bytes = "0000" .. "4000000000000000" .. "0002000000000000" .. "1800000000000000" })
  end)

  it("records the tensors that the kernel gets", function()
    assert.gives(check(engine, "{i2}{i0}", { 10, 20, 30 }), { sizes = { 30, 10 }, warnings = { "lookup_mismatch" } })
    assert.gives(check(engine, "{o0}{o0}{i0*}", { list }, { 2 }), { sizes = { 10, 20, 2, 2 } })
  end)

  it("takes tensors in turn if asked to", function()
    assert.gives(check(sequential, "{i2}{i0}", { 10, 20, 30 }),
      { sizes = { 10, 20 }, warnings = { "lookup_mismatch" } })
    assert.gives(check(sequential, "{o0}{o0}{i0}", { 1 }, { 2 }), { sizes = { 1, 2, 0 } })
    assert.refused(check(sequential, "{i0}{i0}", { 1 }), "run out")
  end)

  it("records something else for the other kinds", function()
    local result = check(engine, "{hi.hcom0}{i0}{i_desc1*}{i2}{i_instance1}{skn1i0}", { absent, list, 30 })
    assert.gives(result, { sizes = { 32, 0, 256, 30, 20 }, warnings = {} })
  end)
end)
