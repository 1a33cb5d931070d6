-- Replays a plan's calls on a tagged arena. Each call must find its rows whole, both before and after it writes.
local fields = require "verify.fields"
local tagged = require "verify.tagged"
local windows = require "verify.windows"

local calls = {}

local require_that, list_at, number_at = fields.require_that, fields.list_at, fields.number_at

local MAX_PIECES = 1 << 22

---@class Stored a tensor or a workspace, as rows of pieces. One that is not cut is one row
---@field rows { name: string, first_call: integer, last_call: integer, [integer]: Piece }[]
---@field count integer
---@field axis integer
---@field bytes integer of a piece
---@field apart boolean?
---@field fed boolean?

---@class Replay
---@field plan table
---@field stored table<string|table, Stored> by name; for an op's workspaces, by the op
---@field pieces Piece[]
---@field sizes table<string, integer> of the spaces
---@field next_row table<table, integer> by op, and by fed input
---@field memory Tagged
---@field time integer
---@field doing string

local function add_piece(replay, row, space, offset, size)
  space = tostring(space or "arena")
  require_that(offset + size <= (replay.sizes[space] or 0), "%s lies outside the space %s", row.name, space)
  require_that(#replay.pieces < MAX_PIECES, "its rows have more than %d pieces", MAX_PIECES)
  row[#row + 1] = { name = row.name, space = space, offset = offset, size = size }
  replay.pieces[#replay.pieces + 1] = row[#row]
end

local function add_whole(replay, placed)
  local row = {
    name = '"' .. tostring(placed.name) .. '"',
    first_call = number_at(placed, "first_op", 0), last_call = number_at(placed, "last_op", 0),
  }
  local size = number_at(placed, placed.stored and "stored" or "size", 0)
  add_piece(replay, row, placed.space, number_at(placed, "offset", 0), size)
  replay.stored[placed.name or row] = { rows = { row }, count = 1, axis = -1, bytes = math.max(size, 1) }
end

-- A tensor that also has an address of its own must have its rows there.
local function add_rows(replay, cut)
  local count, planes, bytes = #list_at(cut, "offsets"), number_at(cut, "planes", 1), number_at(cut, "bytes", 1)
  local whole, pitch = replay.stored[cut.name], number_at(cut, "plane_pitch", bytes)
  local stored = { rows = {}, count = count, bytes = bytes, apart = cut.apart, fed = cut.fed }
  require_that(count > 0, '"%s" has no rows', cut.name)
  local start = whole and whole.rows[1][1].offset or number_at(cut.offsets, 1, 0)
  for y = 1, count do
    local offset = number_at(cut.offsets, y, 0)
    stored.rows[y] = {
      name = string.format('row %d of "%s"', y - 1, cut.name),
      first_call = number_at(cut.first_calls, y, 0), last_call = number_at(cut.last_calls, y, 0),
    }
    require_that(cut.apart or pitch == count * bytes and offset == start + (y - 1) * bytes,
      "%s is not in its place in that tensor", stored.rows[y].name)
    for plane = 0, planes - 1 do
      add_piece(replay, stored.rows[y], cut.space, offset + plane * pitch, bytes)
    end
  end
  stored.axis, replay.stored[cut.name or stored] = cut.axis and number_at(cut, "axis", 0) or -1, stored
end

local function add_workspaces(replay, planned)
  local row = { name = string.format('the scratch of op "%s"', planned.name), first_call = 0, last_call = math.huge }
  for k in ipairs(list_at(planned, "workspaces", {})) do
    local size = number_at(planned.workspace_sizes, k, 0)
    if size > 0 then
      add_piece(replay, row, list_at(planned, "workspace_spaces", {})[k], number_at(planned.workspaces, k, 0), size)
    end
  end
  for _, body in ipairs(list_at(planned, "bodies", {})) do
    add_piece(replay, row, body.space, number_at(body, "offset", 0), number_at(body, "size", 0))
  end
  require_that(not planned.sums or row[1] and row[1].size >= number_at(planned, "sums", 1),
    "%s lacks room for its sums", row.name)
  replay.stored[planned] = { rows = { row }, count = 1 }
end

local function lay_out(plan)
  local replay = { plan = plan, stored = {}, pieces = {}, sizes = {}, next_row = {}, time = 0 }
  for i in ipairs(list_at(plan, "spaces", {})) do
    replay.sizes[tostring(list_at(plan.spaces, i).name)] = number_at(plan.spaces[i], "size", 0)
  end
  replay.sizes.arena = number_at(list_at(plan, "arena"), "io_end", 0)
  for _, kind in ipairs { { "tensors", add_whole }, { "rows", add_rows }, { "ops", add_workspaces } } do
    for i in ipairs(list_at(plan, kind[1], {})) do
      kind[2](replay, list_at(plan[kind[1]], i))
    end
  end
  replay.memory = tagged.new(replay.pieces)
  return replay
end

-- The rows from `first` to `last` that a tensor has, added to a list; by default, all.
local function add_range(list, stored, first, last)
  local count = stored and stored.count or 0
  return table.move(stored and stored.rows or {}, math.max(first or 0, 0) + 1, math.min((last or count) + 1, count),
    #list + 1, list)
end

local function require_live(replay, row, verb)
  require_that(replay.time >= row.first_call and replay.time <= row.last_call,
    "%s %s %s, which is live only from call %d to call %.0f", replay.doing, verb, row.name,
    row.first_call, row.last_call)
end

local function read(replay, rows)
  for _, row in ipairs(rows) do
    require_live(replay, row, "needs")
    for _, piece in ipairs(row) do
      local damage = replay.memory:damage(piece)
      require_that(not damage, "%s needs %s, but %s", replay.doing, row.name, damage)
    end
  end
end

local function write(replay, rows, how)
  for _, row in ipairs(rows) do
    require_live(replay, row, "writes")
    for _, piece in ipairs(row) do
      replay.memory[how or "write"](replay.memory, piece)
    end
  end
end

-- Rows are gone through in order, each once. Gives the first and the last of the call.
local function advance(replay, subject, call, count)
  local first = call.row and number_at(call, "row", 0) or 0
  local last = not call.row and count - 1 or first + (call.rows and number_at(call, "rows", 1) or 1) - 1
  local due = replay.next_row[subject] or 0
  require_that(due < count, "%s comes after all its rows are done", replay.doing)
  require_that(first == due and last < count, "%s takes rows %d to %d of %d, but row %d is due", replay.doing, first,
    last, count, due)
  replay.next_row[subject] = last + 1 < count and last + 1 or math.huge
  return first, last
end

local function add_whole_operand(replay, rows, name)
  local stored = replay.stored[name]
  require_that(not (stored and stored.apart), '%s takes "%s" whole, but its rows lie apart', replay.doing, name)
  add_range(rows, stored)
end

local function whole_operands(replay, names, left_out)
  local rows = {}
  for _, name in ipairs(names) do
    if not (left_out and left_out[name]) then
      add_whole_operand(replay, rows, name)
    end
  end
  return rows
end

-- The inputs whose places an op's outputs take.
local function overwritten_by(replay, planned)
  local function start_of(name)
    local piece = replay.stored[name] and replay.stored[name].rows[1][1]
    return piece and piece.space .. " " .. piece.offset or {}
  end
  local taken, names = {}, {}
  for _, pair in ipairs(list_at(planned, "overwritten", { planned.overwrites and { 0 } })) do
    taken[start_of(planned.outputs[number_at(pair, 1, 0) + 1])] = true
  end
  for _, name in ipairs(planned.inputs) do
    names[name] = taken[start_of(name)]
  end
  return names
end

-- These give the rows that a call reads, those that it writes, and those of the first that must outlast the writing.
local function whole_call(replay, planned, call)
  require_that(not call.row, "%s has a row, but the op runs whole", replay.doing)
  advance(replay, planned, call, 1)
  return whole_operands(replay, planned.inputs), whole_operands(replay, planned.outputs),
    whole_operands(replay, planned.inputs, overwritten_by(replay, planned))
end

local function striped_call(replay, planned, call)
  local reads, writes, count = {}, {}, nil
  for i, name in ipairs(planned.sums and planned.inputs or planned.outputs) do
    local is_cut = replay.stored[name] and (not planned.sums or list_at(planned.windows, i).size)
    count = count or is_cut and replay.stored[name].count or nil
  end
  local first, last = advance(replay, planned, call, require_that(count, "%s has no rows", replay.doing))
  for i, name in ipairs(planned.inputs) do
    local window = list_at(planned.windows, i)
    if not window.size then
      add_whole_operand(replay, reads, name)
    elseif planned.sums then
      add_range(reads, replay.stored[name], first, last)
    else
      add_range(reads, replay.stored[name], (windows.stated(window, first)), select(2, windows.stated(window, last)))
    end
  end
  for _, name in ipairs(planned.outputs) do
    if not planned.sums then
      add_range(writes, replay.stored[name], first, last)
    elseif last == count - 1 then
      add_range(writes, replay.stored[name])
    end
  end
  return reads, writes, reads
end

local function run_op(replay, planned, call)
  local in_stripes, scratch = planned.action == "stripes", replay.stored[planned].rows
  local reads, writes, lasting = (in_stripes and striped_call or whole_call)(replay, planned, call)
  read(replay, reads)
  if not in_stripes and planned.action ~= "kernel" then
    return write(replay, writes, "adopt")
  elseif planned.sums and call.row ~= 0 then
    read(replay, scratch)
  end
  write(replay, writes)
  write(replay, scratch)
  for _, rows in ipairs { lasting, writes, scratch } do
    read(replay, rows)
  end
end

local function run_call(replay, call)
  local what = call.row and string.format("row %s of ", call.row) or ""
  if call.feed then
    local input = replay.stored[call.feed]
    replay.doing = string.format('call %d, which feeds %s"%s",', replay.time, what, call.feed)
    require_that(input and input.fed, "%s is not for an input that is fed", replay.doing)
    write(replay, add_range({}, input, advance(replay, input, call, input.count)))
  else
    local planned = list_at(replay.plan.ops, number_at(call, "op", 0) + 1)
    replay.doing = string.format('call %d, for %sop "%s",', replay.time, what, planned.name)
    run_op(replay, planned, call)
  end
end

local function by_name(items)
  local named = {}
  for i in ipairs(items) do
    named[list_at(items, i).name or named] = items[i]
  end
  return named
end

-- What no op writes is there from the start, unless it is fed. Gives the names of those that must last.
local function store_inputs(replay, graph)
  local written, donated, kept = {}, {}, {}
  for _, planned in ipairs(replay.plan.ops) do
    planned.inputs, planned.outputs = list_at(planned, "inputs", {}), list_at(planned, "outputs", {})
    for _, name in ipairs(planned.outputs) do
      written[name] = true
    end
  end
  for _, name in ipairs(list_at(replay.plan, "donated", {})) do
    donated[name] = true
  end
  for _, placed in ipairs(list_at(replay.plan, "tensors")) do
    local stored = replay.stored[placed.name]
    write(replay, stored and not written[placed.name] and not stored.fed and stored.rows or {})
  end
  for _, name in ipairs(list_at(graph, "inputs", {})) do
    kept[#kept + 1] = not donated[name] and not (replay.stored[name] or {}).fed and name or nil
  end
  return kept
end

---Raises the first fault of a plan with calls, as `fields` does. Gives the number of calls.
---@param plan table
---@param graph table that of graph.json
---@return integer
function calls.replay(plan, graph)
  local replay, tensors = lay_out(plan), by_name(list_at(graph, "tensors"))
  replay.doing = "the start"
  local kept = store_inputs(replay, graph)
  for i, planned in ipairs(plan.ops) do
    if planned.action == "stripes" then
      windows.check(planned, list_at(list_at(graph, "ops"), i), tensors, replay.stored)
    end
  end
  for i in ipairs(list_at(plan, "calls")) do
    replay.time = i - 1
    run_call(replay, list_at(plan.calls, i))
  end
  for _, planned in ipairs(plan.ops) do
    require_that(replay.next_row[planned] == math.huge, 'op "%s" lacks calls', planned.name)
  end
  replay.doing = "the caller, after the run,"
  read(replay, whole_operands(replay, list_at(graph, "outputs", {})))
  read(replay, whole_operands(replay, kept))
  return #plan.calls
end

return calls
