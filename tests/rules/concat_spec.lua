local npurules = require "npurules"

-- A concat of `options.rows`, or 7. `options.inputs` and `options.output` are merged into those tensors.
local function concat(engine, dtype, widths, options)
  local request, total = { dtype = dtype, inputs = {} }, {}
  local function tensor(width, fields)
    local made = { shape = { options.rows or 7, width } }
    for key, value in pairs(fields or {}) do
      made[key] = value
    end
    return made
  end
  options = options or {}
  for key, value in pairs(options) do
    request[key] = value
  end
  request.inputs, request.rows = {}, nil
  for i, width in ipairs(widths) do
    request.inputs[i], total[i] = tensor(width, options.inputs), tostring(width)
  end
  request.output = tensor(table.concat(total, "+"), options.output)
  return engine:concat(request)
end

local PADDED = { padded = true }

describe("a target without routines", function()
  it("refuses", function()
    assert.refused(concat(npurules.open "kirin9030", "int8", { 1, 2 }), "no on-chip concat")
  end)

  it("gives a child that adds one the plain defaults", function()
    local text = [[return { extends = "base", decisions = { concat_variant = { rule "none" { use = "aligned" } } } }]]
    assert.gives(concat(npurules.open("child", { text = text }), "int8", { 32, 32 }), { tmp_buffer_size = 0 })
  end)
end)

describe("ascend950", function()
  local engine = npurules.open "ascend950"
  local CONTIGUOUS = { contiguous_inputs = true }

  for _, case in ipairs {
    { "gapped", "scatter", { 3, 5 }, { inputs = PADDED } },
    { "aligned", "aligned", { 16, "16*s" } },
    { "apart", "scatter", { 5, 5 } },
    { "uneven", "scatter", { 3, 5 }, CONTIGUOUS },
    { "wide", "scatter", { 65, 65 }, CONTIGUOUS },
    { "gather", "gather", { 63, 63 }, CONTIGUOUS },
    { "gather", "gather", { 5, 5 }, { inputs = { name = "a" } } },
    { "dynamic", "dynamic", { "a", "b" }, CONTIGUOUS },
  } do
    it("takes " .. case[2] .. " by the rule " .. case[1], function()
      local result = concat(engine, "float16", case[3], case[4])
      assert.fired(result, "concat_variant", case[1])
      assert.gives(result, { variant = case[2], tmp_buffer_size = case[2] == "aligned" and 0 or 1024 })
    end)
  end

  it("joins one row in registers, up to their width", function()
    local function flat(width)
      return { shape = { 1, width }, strides = { 0, 1 } }
    end
    assert.emits(engine:concat { dtype = "int8", inputs = { flat(256), flat(1) }, output = flat(257) },
      ".dst_col_offsets = { 0, 256, }")
    assert.refused(engine:concat { dtype = "int8", inputs = { flat(257), flat(1) }, output = flat(258) }, "row pitch")
  end)

  it("retypes to what the index registers serve", function()
    assert.emits(concat(engine, "int64", { 1, 2 }), ".num_srcs_cols = {2, 4, },\n};\nuint32_t *")
    assert.emits(concat(engine, "int8", { 2, "4*s" }), ".num_srcs_cols = {1, 2 * t->s, },\n};\nuint16_t *")
    assert.emits(concat(engine, "int8", { 2, 3 }), ".num_srcs_cols = {2, 3, },\n};\nuint8_t *")
  end)

  it("checks undecided widths at run time", function()
    assert.emits(concat(engine, "float16", { "a", "a+1" }, CONTIGUOUS), "ConcatExtendDyn<half, 2, true>")
    assert.emits(concat(engine, "float16", { "a", "a" }, CONTIGUOUS), "ConcatExtendDyn<half, 2>")
  end)

  it("advises contiguous inputs unless the widths differ", function()
    assert.is_true(concat(engine, "float16", { 5, 5 }).prefers_contiguous_inputs)
    assert.is_false(concat(engine, "float16", { 5, 6 }).prefers_contiguous_inputs)
  end)

  it("refuses layouts that the routines would misread, unless trusted", function()
    assert.refused(concat(engine, "int8", { 3, 5 }, { output = PADDED }), "output y must be dense")
    assert.refused(concat(engine, "int8", { 3, 5 }, { output = { strides = { 9, 1 } } }), "dense or block-padded")
    assert.refused(concat(engine, "int8", { 3, 5 }, { inputs = { strides = { 5, 1 } } }), "input x0 must be")
    assert.gives(concat(engine, "int8", { 3, 5 }, { output = PADDED, trust_layout = true }), { variant = "scatter" })
  end)

  it("refuses a number that its field cannot hold", function()
    assert.refused(concat(engine, "int64", { 2147483647, 2 }), "overflow")
  end)
end)

describe("ascend910b", function()
  local engine = npurules.open "ascend910b"
  local ALL_PADDED, SMALL = { inputs = PADDED, output = PADDED }, { small_tail = true }

  for _, case in ipairs {
    { "aligned", 0, { 16, 32 } },
    { "generic", 16384, { 3, 5 }, ALL_PADDED },
    { "generic", 64 * (608 + 45), { 3, 300 }, ALL_PADDED },
    { "generic", 65536, { 3, "s" }, ALL_PADDED },
    { "small_tail", 65536, { 3, 5 }, SMALL },
    { "small_tail", 81920, { 33, 40 }, SMALL },
    { "small_tail_dynamic", 98304, { 3, "s" }, SMALL },
  } do
    it("takes " .. case[1] .. " with " .. case[2] .. " bytes of scratch", function()
      assert.gives(concat(engine, "float16", case[3], case[4]), { variant = case[1], tmp_buffer_size = case[2] })
    end)
  end

  it("works out the passes of a small tail", function()
    assert.emits(concat(engine, "float16", { 3, 5 }, SMALL), ".max_repeat_times = 8, \n  .max_element_num = 16384, \n")
  end)

  it("advises a small tail for narrow ragged rows only", function()
    assert.is_true(concat(engine, "float16", { 64, 5 }, ALL_PADDED).prefers_small_tail)
    assert.is_false(concat(engine, "float16", { 65, 5 }, ALL_PADDED).prefers_small_tail)
    assert.is_false(concat(engine, "int8", { 3, 5 }, ALL_PADDED).prefers_small_tail)
  end)

  for _, case in ipairs {
    { "element_size", "int8", { 3, 5 } },
    { "symbolic", "int16", { "a", "8-a" } },
    { "ragged_scratch", "int16", { 3, 5 }, 16400 },
    { "wide_divisor", "int32", { 16, 32 } },
    { "no_pass", "int16", { 49, 48 } },
    { "long_pass", "int16", { 1, 3 }, 262144 },
  } do
    it("refuses a small tail by the rule " .. case[1], function()
      local result = concat(engine, case[2], case[3], { small_tail = true, tmp_buffer_size = case[4] })
      assert.refused(result, "refused")
      assert.fired(result, "concat_limits", case[1])
    end)
  end

  it("refuses layouts that the routines would misread", function()
    local function lines(count, padded)
      return { shape = { 7, count, 3 }, padded = padded }
    end
    local request = { dtype = "int16", inputs = { lines(2), lines(5) }, output = lines(7, true) }
    assert.refused(engine:concat(request), "input x0 x1 must be padded as output y is")
    request = { dtype = "int16", inputs = { lines(1), lines(2) }, output = lines(3, true), small_tail = true }
    assert.refused(engine:concat(request), "inner axis")
    assert.refused(concat(engine, "int16", { 3, 5 }, { inputs = PADDED }), "needs block-padded lines in y")
  end)
end)

describe("a hazard", function()
  local function rows_of(count, fields)
    return { inputs = fields, output = fields, rows = count }
  end
  local function with(options, more)
    for key, value in pairs(more) do
      options[key] = value
    end
    return options
  end
  local function ones(count)
    local widths = {}
    for i = 1, count do
      widths[i] = 1
    end
    return widths
  end
  local PADDED_ROWS, SMALL_TAIL = rows_of(7, PADDED), { small_tail = true }

  -- Each is a target, a dtype, widths and the rule; then options that are just past its limit, and just within.
  for _, case in ipairs {
    { "ascend950", "int8", { 1, 2 }, "wrapping_indices", rows_of(21846), rows_of(21845) },
    { "ascend950", "int8", { 3, 3 }, "wrapping_indices", { rows = 10923, contiguous_inputs = true },
      { rows = 10912, contiguous_inputs = true } },
    { "ascend950", "int8", { 1, "w" }, "wrapping_indices", rows_of(32769), rows_of(32768) },
    { "ascend950", "int32", { 1, 1 }, "many_rows", rows_of(65536), rows_of(65535), { ub = "4MiB" } },
    { "ascend950", "int32", { 1, 1 }, "larger_than_ub", rows_of(15809), rows_of(15808) },
    { "ascend910b", "int8", { 32, 32 }, "larger_than_ub", rows_of(1471), rows_of(1470) },
    { "ascend950", "int8", { 32, 32 }, "many_pieces", rows_of(4096), rows_of(4095), { ub = "4MiB" } },
    { "ascend950", "int8", { 32, 2097120 }, "long_pieces", {}, nil, { ub = "1GiB" } },
    { "ascend950", "int16", { 1, 2 }, "no_room_for_indices", { tmp_buffer_size = 1023 }, { tmp_buffer_size = 1024 } },
    { "ascend950", "int32", { 65, 65 }, "wide_gather", { contiguous_inputs = true }, {}, { gather_max_bytes = 512 } },
    { "ascend950", "int8", { 3, 5 }, "short_gapped_rows", { inputs = PADDED }, {} },
    { "ascend950", "int8", ones(456), "full_stack", {} },
    { "ascend950", "int16", { 1, 2 }, "padded_output", { trust_layout = true, output = PADDED },
      { trust_layout = true } },
    { "ascend950", "int16", { 1, 2 }, "odd_layout", { trust_layout = true, output = { strides = { 5, 1 } } } },
    { "ascend910b", "int8", { 1, 2 }, "many_or_long_rows", rows_of(65536, PADDED), rows_of(65535, PADDED),
      { ub = "1GiB" } },
    { "ascend910b", "int8", { 1, 2 }, "no_room_to_stage", with(rows_of(7, PADDED), { tmp_buffer_size = 16383 }),
      PADDED_ROWS },
    { "ascend910b", "int16", { 96, "w" }, "no_room_to_stage", SMALL_TAIL },
    { "ascend910b", "int16", { 1, "w" }, "long_dynamic_pass", { small_tail = true, tmp_buffer_size = 262144 },
      SMALL_TAIL, { ub = "1GiB" } },
    { "ascend910b", "int8", { 1, 2 }, "misread", { trust_layout = true },
      with(rows_of(7, PADDED), { trust_layout = true }) },
  } do
    local target, dtype, widths, name, past, within, set = table.unpack(case, 1, 7)
    it(name .. " is refused on " .. target .. " only past its limit, unless trusted", function()
      local engine = npurules.open(target, { set = set })
      local untrusted = concat(engine, dtype, widths, with(with({}, past), { trust_layout = false }))
      local trusted = concat(engine, dtype, widths, with(with({}, past), { trust_layout = true }))
      assert.refused(untrusted, "refused")
      assert.fired(trusted, "concat_hazard", name)
      assert.is_string(trusted.code)
      assert.is_string(trusted.caution)
      if within then
        assert.fired(concat(engine, dtype, widths, within), "concat_caution", "none")
      end
    end)
  end

  it("of a full stack begins at 228 inputs of the generic routine", function()
    local engine = npurules.open "ascend910b"
    assert.gives(concat(engine, "int8", ones(227), rows_of(2, PADDED)), { variant = "generic" })
    assert.refused(concat(engine, "int8", ones(228), rows_of(2, PADDED)), "stack of 32768 bytes")
  end)

  it("can be denied by a rule", function()
    local engine = npurules.open("mended", { text = [[return {
      extends = "ascend950", decisions = { concat_hazard = { rule "short_gapped_rows" { remove = true } } },
    }]] })
    assert.fired(concat(engine, "int8", { 3, 5 }, { inputs = PADDED }), "concat_caution", "none")
  end)
end)
