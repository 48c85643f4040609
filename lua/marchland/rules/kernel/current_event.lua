-- A table that lasts for one run of one event, for what a feature must remember that long. It is made
-- when it is first asked for, so other events pay nothing.
local native = require("marchland.native")

local event, made_in

---@return { name: string, subject: marchland.Entity?, [string]: any }
return function()
  local run, name, subject = native.event()
  if run ~= made_in then
    event, made_in = { name = name, subject = subject }, run
  end
  return event
end
