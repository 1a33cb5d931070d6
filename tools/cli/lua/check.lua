local common = require "cli.common"
local npurules = require "npurules"

local targets = table.move(cli.options.target, 1, #cli.options.target, #cli.operands + 1, cli.operands)
local faults, told = {}, {}

for i = 1, math.max(#targets, 1) do
  for _, fault in ipairs(npurules.check(targets[i])) do
    local line = common.where(fault) .. ": " .. fault.message
    if not told[line] then -- Several targets can share a faulty parent.
      told[line], faults[#faults + 1] = true, fault
      if not common.json then
        io.stderr:write(line, "\n")
      end
    end
  end
end
if common.json then
  common.print_json(faults)
end
return #faults > 0 and 2 or 0
