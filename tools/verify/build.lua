-- Compiles many kernels into one program, and finds those that do not compile.
local common = require "cli.common"

local build = {}

local ROUTINES = { "aligned.h", "registers.h", "generic.h", "small_tail.h", "dma.h" }
local SUPPORT = { "device.h", "queues.h", "job.h", "op.h", "tiles.h", "entry.h", "program.h", "harness.h" }
local SHOWN_BYTES = 4000

---@class Workshop a temporary folder to compile in, which is removed when it is closed
---@field folder string
---@field command string[]
---@field preamble string
---@field chip Chip
---@field files table<string, string>
local Workshop = {}
Workshop.__index = Workshop

---Writes a file into the folder, and gives its path.
---@param name string
---@param content string
---@return string
function Workshop:write(name, content)
  return common.write_file(self.folder .. "/" .. name, content)
end

function Workshop:__close()
  for _, name in ipairs(cli.list(self.folder) or {}) do
    if name ~= "." and name ~= ".." then
      os.remove(self.folder .. "/" .. name)
    end
  end
  os.remove(self.folder)
end

-- CXX may carry arguments, as in "ccache g++". No shell sees it.
local function compiler_words()
  local words = common.words(os.getenv "CXX" or "")
  return #words > 0 and words or { "c++" }
end

---Makes the folder, and settles how the compiler is called.
---@param chip Chip
---@param models string[] the real paths of the user's models
---@param prelude string what the generated files have before their functions
---@param files table<string, string> the plan's C and C++ files
---@return Workshop
function build.workshop(chip, models, prelude, files)
  local folder = cli.temporary_folder() or cli.fail("io", "cannot make a temporary folder; check TMPDIR")
  local command = compiler_words()
  local function add(...)
    table.move({ ... }, 1, select("#", ...), #command + 1, command)
  end
  -- Compiling takes longer than running, so nothing is optimised. Narrowing is ill-formed, but GCC only warns.
  add("-std=c++20", "-O0", "-Werror=narrowing", "-o", folder .. "/program", folder .. "/program.cpp")
  add("-DNPR_BLOCK_BYTES=" .. chip.block_bytes)
  for _, name in ipairs(ROUTINES) do
    add("-include", folder .. "/" .. name)
  end
  for _, path in ipairs(models) do
    add("-include", path, "-iquote", string.match(path, "^.*/"))
  end
  local preamble = '#include "harness.h"\n' .. prelude
  return setmetatable({
    folder = folder, command = command, preamble = preamble, chip = chip, files = files,
  }, Workshop)
end

-- Declares the symbols so that the prefix reaches them: through a pointer, in a struct, or as plain variables.
local function symbol_declarations(symbols, prefix)
  local pointer, struct = string.match(prefix, "^([%w_]+)%->$"), string.match(prefix, "^([%w_]+)%.$")
  local values, variables = {}, {}
  for i, symbol in ipairs(symbols) do
    values[i] = string.format("uint32_t(npr_arguments.symbols[%d])", i - 1)
    variables[i] = string.format("uint32_t %s%s = %s;", prefix, symbol, values[i])
  end
  if #symbols == 0 or not (pointer or struct) then
    return table.concat(variables)
  end
  return string.format("struct { uint32_t %s; } npr_symbols = {%s}, %snpr_symbols;", table.concat(symbols, ", "),
    table.concat(values, ", "), pointer and "*" .. pointer .. " = &" or "&" .. struct .. " = ")
end

local function routine_declarations(kernel, params)
  local ctype, tensor = kernel.dtype.ctype, params.tensor_type or "model::Tensor"
  local lines = {
    string.format("static_assert(sizeof(%s) == %d);", ctype, kernel.dtype.bits // 8),
    string.format("%s<uint8_t> %s{npr_arguments.scratch};", tensor, kernel.scratch_name),
    symbol_declarations(kernel.symbols, params.symbol_prefix or ""),
  }
  for i, name in ipairs { "y", table.unpack(kernel.input_names) } do
    lines[#lines + 1] = string.format("%s<%s> %s{npr_arguments.tensors[%d]};", tensor, ctype, name, i - 1)
  end
  return table.concat(lines, "\n")
end

-- Each kernel has a file name of its own, by which the compiler's messages are traced to it.
local function kernel_source(kernel, index, params)
  local definition = kernel.definition or { text = "", line = 1 }
  local mark = string.format('#line %d "npr_kernel_%d"', definition.line, index)
  return table.concat({
    mark, definition.text, mark, string.format("void npr_kernel_%d(const harness::Arguments &npr_arguments) {", index),
    kernel.dtype and routine_declarations(kernel, params) or "", "{", mark, kernel.body, "}}\n",
  }, "\n")
end

-- An open bracket or comment would make the compiler blame the kernels that follow.
local function is_balanced(code)
  local CLOSER, open, at = { ["("] = ")", ["["] = "]", ["{"] = "}" }, {}, 1
  while true do
    local start, _, mark = string.find(code, '([][(){}/"])', at)
    if not start then
      return #open == 0
    end
    local pair, last = string.sub(code, start, start + 1), start
    if pair == "//" or pair == "/*" then
      last = select(2, string.find(code .. "\n", pair == "//" and "\n" or "*/", start + 2, true))
    elseif mark == '"' then
      last = string.find(code, '[^\\]"', start)
      last = last and last + 1
    elseif CLOSER[mark] then
      open[#open + 1] = CLOSER[mark]
    elseif mark ~= "/" and table.remove(open) ~= mark then
      return false
    end
    if not last then
      return false
    end
    at = last + 1
  end
end

function Workshop:spawn(command)
  local status, output = cli.spawn(command)
  if status < 0 then
    cli.fail("io", "cannot run the C++ compiler " .. command[1] .. "; install one, or name it in CXX")
  end
  return status, (string.gsub(output, string.gsub(self.folder .. "/", "%p", "%%%0"), ""))
end

function Workshop:compile(kernels)
  local parts, names, command = { self.preamble }, {}, { table.unpack(self.command) }
  for i, kernel in ipairs(kernels) do
    parts[i + 1], names[i] = kernel_source(kernel, i, self.chip.params), "npr_kernel_" .. i .. ", "
    command[#command + 1] = kernel.c_file and self.folder .. "/object.o"
  end
  parts[#parts + 1] = '#line 1 "main"\nint main(int, char **argv) {\nconst harness::Kernel kernels[] = {'
    .. table.concat(names) .. "nullptr};\nreturn harness::run_jobs(argv[1], argv[2], kernels);\n}\n"
  self:write("program.cpp", table.concat(parts))
  local status, output = self:spawn(command)
  if string.find(output, "[-ferror-limit=]", 1, true) and self.command[#self.command] ~= "-ferror-limit=0" then
    self.command[#self.command + 1] = "-ferror-limit=0" -- only Clang knows this option, and only Clang needs it
    return self:compile(kernels)
  end
  return status == 0, output
end

local function accuse(kernel, message)
  local file = kernel.definition and kernel.definition.file or "code"
  kernel.error = kernel.error or string.gsub(message, "npr_kernel_%d+:", file .. ":")
end

-- An error lies in a kernel, or in a template that one uses. GCC names that kernel before the error, Clang after it,
-- and the linker names the function before an undefined reference.
local function blame(kernels, output)
  local user, last_error, found
  for line in string.gmatch(output, "[^\n]+") do
    local here, culprit = kernels[tonumber(string.match(line, "^npr_kernel_(%d+):"))], nil
    if string.find(line, "^%S.- error: ") or string.find(line, ": undefined reference to ") then
      culprit, last_error, user = here or user, line, nil
    elseif string.find(line, "^%S.-: warning: ") then
      last_error, user = nil, nil
    elseif here and string.find(line, "required from here$") then
      user = here
    elseif here and string.find(line, "requested here$") then
      culprit = last_error and here
    else
      user = kernels[tonumber(string.match(line, ": in function .npr_kernel_(%d+)"))] or user
    end
    if culprit then
      found = true
      accuse(culprit, last_error)
    end
  end
  return found
end

local function first_error(output)
  return string.match(output, "[^\n]*error[^\n]*") or string.sub(output, 1, SHOWN_BYTES)
end

-- For messages that name no kernel.
function Workshop:bisect(kernels, output)
  if #kernels == 1 then
    return accuse(kernels[1], first_error(output))
  end
  local middle = #kernels // 2
  for _, half in ipairs { table.move(kernels, 1, middle, 1, {}), table.move(kernels, middle + 1, #kernels, 1, {}) } do
    local compiled, half_output = self:compile(half)
    if not compiled and not blame(half, half_output) then
      self:bisect(half, half_output)
    end
  end
end

function Workshop:compile_c(kernel)
  for name, text in pairs(self.files) do
    self:write(name, text)
  end
  local command = compiler_words()
  local options = { "-x", "c", "-std=c99", "-c", self.folder .. "/" .. kernel.c_file, "-o", self.folder .. "/object.o" }
  local status, output = self:spawn(table.move(options, 1, #options, #command + 1, command))
  if status ~= 0 then
    accuse(kernel, first_error(output))
  end
end

-- No kernel is to blame for a fault of the compiler, or of a user's model.
function Workshop:require_sound_model()
  if not self.model_is_sound then
    local compiled, output = self:compile {}
    self.model_is_sound = compiled or cli.fail("bad_input", "even without kernels, the model does not compile with "
      .. self.command[1] .. ":\n" .. string.sub(output, 1, SHOWN_BYTES))
  end
end

local function without_errors(kernels)
  local sound = {}
  for _, kernel in ipairs(kernels) do
    sound[#sound + 1] = not kernel.error and kernel or nil
  end
  return sound
end

---Builds the program from the kernels that compile, and gives those in its order. The others gain an `error`.
---@param kernels Kernel[]
---@return Kernel[]
function Workshop:build(kernels)
  for _, kernel in ipairs(kernels) do
    if not is_balanced(kernel.definition and kernel.definition.text or kernel.body) then
      accuse(kernel, "the brackets, quotes or comments of the code are not balanced")
    elseif kernel.c_file then
      self:compile_c(kernel)
    end
  end
  for _, names in ipairs { ROUTINES, SUPPORT } do
    for _, name in ipairs(names) do
      self:write(name, cli.embedded("tools/verify/model/" .. name))
    end
  end
  kernels = without_errors(kernels)
  while true do
    local compiled, output = self:compile(kernels)
    if compiled then
      return kernels
    end
    self:require_sound_model()
    if not blame(kernels, output) then
      self:bisect(kernels, output)
    end
    local sound = without_errors(kernels)
    kernels = #sound < #kernels and sound
      or cli.fail("bad_input", "the kernels compile apart, but not together:\n" .. string.sub(output, 1, SHOWN_BYTES))
  end
end

return build
