-- Builds C programs and runs them, as a target's parameters and the options say.
local common = require "cli.common"
local npurules = require "npurules"

local machine = {}

local BOARD_FILES = { "board.h", "host.c", "cortex_m.c", "mps2.ld", "mps3.ld", "sections.ld", "run_model.c" }

---@class Machine
---@field board string the folder with the files of board/
---@field compiler string[]
---@field sanitizers string[]
---@field support string[]
---@field runner string[]
local Machine = {}
Machine.__index = Machine

---@return string
function machine.new_folder()
  return cli.temporary_folder() or cli.fail("io", "cannot make a temporary folder; check TMPDIR")
end

---@param params table<string, any> those of the target that is verified
---@return Machine
function machine.open(params)
  local other, board = common.option "machine", machine.new_folder()
  if other then
    local session = npurules._session -- The settings are for the target that is verified.
    session.settings = {}
    local engine <close> = common.open(other)
    session.settings = cli.options.set
    params = common.values_of(engine:describe().params)
    if not params.test_compiler then
      cli.fail("misuse", "--machine: " .. other .. " does not say how to build a program; portable and its children do")
    end
  end
  for _, name in ipairs(BOARD_FILES) do
    common.write_file(board .. "/" .. name, cli.embedded("tools/verify/board/" .. name))
  end
  local function words(command)
    local list = common.words(command)
    for i, word in ipairs(list) do
      list[i] = string.gsub(word, "{board}", function() return board end)
    end
    return list
  end
  -- The rules' sanitizers are for the rules' compiler, and they would be counted.
  local unsanitized = common.option "compiler" or common.option "profile"
  local opened = setmetatable({
    board = board, compiler = words(common.option "compiler" or params.test_compiler),
    sanitizers = words(unsanitized and "" or params.test_sanitizers), support = words(params.test_board),
    runner = words(common.option "runner" or params.test_runner),
  }, Machine)
  return #opened.compiler > 0 and opened or cli.fail("misuse", "the command of the compiler is empty")
end

---Builds run_model.c with these sources into FOLDER/program. Gives nothing, or what the compiler said against it.
---@param folder string
---@param sources string[]
---@param sanitized boolean
---@return string?
function Machine:build(folder, sources, sanitized)
  local status, output = cli.spawn(common.joined(self.compiler, sanitized and self.sanitizers or {}, self.support,
    { "-I", self.board, "-I", folder, self.board .. "/run_model.c" }, sources, { "-lm", "-o", folder .. "/program" }))
  if status < 0 then
    cli.fail("io", "cannot run the C compiler " .. self.compiler[1] .. "; install it, or name another with --compiler")
  end
  return status ~= 0 and output or nil
end

---Runs FOLDER/program, and gives its status, what it printed, and its processor time.
---@param folder string
---@param most_seconds integer?
---@return integer, string, number
function Machine:run(folder, most_seconds)
  local status, output, seconds = cli.spawn(common.joined(self.runner, { folder .. "/program" }), most_seconds)
  if status < 0 then
    cli.fail("io", self.runner[1] and "cannot run " .. self.runner[1] .. "; install it, or name another with --runner"
      or "cannot run the program here; name an emulator with --runner")
  end
  return status, output, seconds
end

---For a report.
---@return string
function Machine:note()
  local flags = table.concat(common.joined(self.compiler, self.sanitizers), " ")
  return string.format("Built by %s, %s sanitizers, and run %s.", self.compiler[1],
    string.find(flags, "-fsanitize=", 1, true) and "with" or "without",
    self.runner[1] and "by " .. self.runner[1] or "on this computer")
end

return machine
