-- Finds and runs a rule file, and all that it extends and includes.
local faults = require "faults"
local keys = require "keys"
local native = require "native"
local sandbox = require "sandbox"
local types = require "types"

local MAX_FILES, MAX_BYTES = 64, 256 * 1024
-- The keys that name other files, and how many generations back those are.
local LINKS = { { name = "extends", type = "word", back = 1 }, { name = "include", type = "list of word", back = 0 } }

local function is_path(name)
  return string.lower(string.sub(name, -4)) == ".lua"
end

local function folder_of(path)
  return string.match(path, "^(.*/)") or ""
end

-- A name that ends in .lua is a path. Any other is looked for beside the file that gives it, then on the search path.
-- A folder there may be laid out as the shipped rules are, with a folder for each family.
local function candidates(loading, name, from)
  local beside = from and string.sub(name, 1, 1) ~= "/" and folder_of(from) or ""
  if is_path(name) then
    return { beside .. name }
  end
  local paths = { from and beside .. name .. ".lua" }
  local family = loading.families[name]
  for _, folder in ipairs(loading.folders) do
    paths[#paths + 1] = folder .. "/" .. name .. ".lua"
    if family and family ~= "" then
      paths[#paths + 1] = folder .. "/" .. family .. name .. ".lua"
    end
  end
  return paths
end

local function report_cycle(loading, identity, place)
  local names = { loading.open[identity] }
  for i = #loading.stack, 1, -1 do
    table.insert(names, 1, loading.stack[i].path)
    if loading.stack[i].identity == identity then
      break
    end
  end
  faults.add(place, "inheritance cycle: %s", table.concat(names, " -> "))
end

-- Gives the path, text and identity of the file. A file is passed over for its own name, so that it can extend the
-- shipped target that it replaces.
local function find(loading, name, from, place)
  local cycle, reason
  for _, path in ipairs(candidates(loading, name, from)) do
    local text, identity_or_reason, exists = native.read(path, MAX_BYTES + 1)
    local stack = loading.stack
    if text and #stack > 0 and identity_or_reason == stack[#stack].identity then
      cycle = identity_or_reason
    elseif text and loading.open[identity_or_reason] then
      return report_cycle(loading, identity_or_reason, place)
    elseif text then
      return path, text, identity_or_reason
    elseif exists or is_path(name) then
      reason = "cannot read " .. path .. ": " .. identity_or_reason
      break
    end
  end
  if cycle then
    return report_cycle(loading, cycle, place)
  end
  local hint = faults.suggest(name, loading.families)
  if not from then
    hint = (hint == "" and "; a" or hint .. " A") .. " file of your own is named by its path, with .lua"
  end
  faults.add(place, "%s", reason or "unknown target " .. faults.show(name) .. hint)
end

local function run(path, text, trusting, generation)
  local top = { file = path, line = 1 }
  native.blame(top)
  if #text > MAX_BYTES then
    return faults.add(top, "the file has more than %d bytes, which is the limit", MAX_BYTES)
  elseif string.find(text, "^\255\254") or string.find(text, "^\254\255") then
    return faults.add(top, "the file is UTF-16; save it as UTF-8")
  end
  local shipped = native.is_shipped(text)
  local origin = { shipped = shipped, trusted = shipped and trusting, generation = generation }
  text = shipped and text or string.gsub(string.gsub(text, "^\239\187\191", ""), "\r\n?", "\n")
  local globals = sandbox.environment(path)
  local chunk, problem = native.compile(text, "@" .. path, globals)
  local integers = not shipped and require "integers"
  if chunk and integers then
    chunk, problem = native.compile(integers.checked_text(text), "@" .. path, globals)
  end
  if not chunk then
    local line, message = string.match(problem, ":(%d+): (.*)")
    return faults.add({ file = path, line = tonumber(line) or 1 }, "%s", message or problem)
  end
  local content = chunk(integers and integers.checker)
  if type(content) ~= "table" or content == sandbox.unknown then
    return faults.add(top, "a rule file must return a table, not %s", faults.show(content))
  end
  return { path = path, text = text, content = content, origin = origin, place_of = keys(path, text) }
end

-- Shipped files are known to be sound together. They may not be over a user's file, or where a user includes one.
local function casts_doubt(from, origin)
  if not from or from.origin.shipped == origin.shipped then
    return false
  end
  local is_included = from.origin.generation == origin.generation
  return from.origin.shipped or is_included
end

-- The names that a file gives under one of the LINKS, or nil after a fault.
local function linked_names(layer, link, place)
  local names, problem = layer.content[link.name], nil
  if names ~= nil and not layer.origin.trusted then
    names, problem = types.check(link, names)
  end
  if problem then
    return faults.add(place, "%s %s", link.name, problem)
  end
  return type(names) == "table" and names or { names }
end

local load_named

-- Loads what the file depends on, and then adds it to the layers. Tells whether all of that worked.
local function load_text(loading, path, text, identity, generation)
  local layer = run(path, text, loading.trusting, generation)
  if not layer then
    return false
  end
  local complete = true
  loading.open[identity] = path
  layer.casts_doubt = not loading.trusting or casts_doubt(loading.stack[#loading.stack], layer.origin)
  table.insert(loading.stack, { path = path, identity = identity, origin = layer.origin })
  for _, link in ipairs(LINKS) do
    local place, its_generation = layer.place_of(link.name), generation - link.back
    local names = linked_names(layer, link, place)
    complete = complete and names ~= nil
    for _, name in ipairs(names or {}) do
      complete = loading.count <= MAX_FILES and load_named(loading, name, path, place, its_generation) and complete
      native.blame(place)
    end
  end
  table.remove(loading.stack)
  loading.open[identity], loading.done[identity] = nil, true
  table.insert(loading.layers, layer)
  return complete
end

function load_named(loading, name, from, place, generation)
  loading.count = loading.count + 1
  if loading.count > MAX_FILES then
    faults.add(place, "a target may be made of at most %d files besides shipped ones", MAX_FILES)
    return false
  end
  local path, text, identity = find(loading, name, from, place)
  if not path or loading.done[identity] then
    return path ~= nil
  end
  local shipped = native.is_shipped(text)
  loading.count = loading.count - (shipped and 1 or 0)
  -- A shipped file may lie over a user's, whose steps count again.
  local call = shipped and loading.trusting and native.uncounted or native.sandboxed
  return call(load_text, loading, path, text, identity, generation)
end

---The files that make up a target, in the order in which they apply, or nil if one is missing or does not run.
---@param name string
---@param text string? the file itself, if it is not on disk
---@param folders string[]
---@param trusting boolean whether unchanged shipped files are taken to be sound
---@return { path: string, text: string, content: table, origin: Origin, place_of: function }[]?
return function(name, text, folders, trusting)
  local loading = {
    folders = folders, families = native.built_in(), trusting = trusting,
    layers = {}, stack = {}, open = {}, done = {}, count = 0,
  }
  local complete
  if text then
    complete = load_text(loading, name, text, "", 0)
  else
    complete = load_named(loading, name, nil, { file = name, line = 0 }, 0)
  end
  return complete and loading.layers or nil
end
